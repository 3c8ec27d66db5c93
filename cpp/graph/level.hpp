// One graph of a hierarchy, and the steps of multilevel clustering on it.
//
// Every objective is the sum over parts C of (cut(C) + bias(C)) / mass(C), to be minimized. That is
// weighted kernel k-means up to a constant, and it keeps its form when nodes are merged.
#pragma once

#include "graph/adjacency.hpp"

namespace gramian::graph {

using Labels = List<Node>;

// Rows may leave gaps between them. Self-loops may be stored, and count for nothing.
struct Level {
  Index size, entries;
  const std::int32_t *begins, *ends;
  const Node* targets;
  const double* weights;
  const double *mass, *bias;
  const double* degree;  // the cut around each node

  Index length(Index i) const { return ends[i] - begins[i]; }
  double ratio(Index i) const { return (degree[i] + bias[i]) / mass[i]; }
  double work() const { return double(entries + 8 * size); }
};

struct Goal {
  Index parts;
  // With a bias, it can pay to put nodes together that no edge joins.
  bool has_bias;
};

struct Grouping {
  Labels group;  // of each node, counting from 0
  Index count;
};

// Joins each node to a neighbour. Unless `districts` is null, no group spans two of them.
Grouping group_neighbours(const Level& level, Goal goal, const Index* districts,
                          std::uint64_t seed);

// The graph whose nodes are the groups. It must be destroyed by the thread that made it.
class Contraction : public Level {
 public:
  Contraction(const Level& fine, const Grouping& grouping);

 private:
  Scratch<std::int32_t> begins_, ends_;
  Scratch<Node> targets_;
  Scratch<double> weights_, mass_, bias_, degree_;
};

// Merges the worst cluster into the neighbour that suits it best, until `count` remain.
Grouping agglomerate(const Level& level, Goal goal, Index count);

// Moves nodes between parts, none of which it empties, and returns the objective.
double refine(const Level& level, Goal goal, Labels& labels, std::uint64_t seed);

// Sums a node's edges by where they lead, at a cost that does not grow with the number of places.
class Links {
 public:
  explicit Links(Index places) : sums_(places, 0.0), met_(places + 1) {}

  // The weight must be positive.
  void add(Node place, double weight) {
    met_[count_] = place;
    count_ += sums_[place] == 0;
    sums_[place] += weight;
  }
  double operator[](Node place) const { return sums_[place]; }
  std::span<const Node> places() const { return met_.first(count_); }
  void clear() {
    for (const Node place : places()) sums_[place] = 0;
    count_ = 0;
  }

 private:
  Scratch<double> sums_;
  Scratch<Node> met_;
  Index count_ = 0;
};

}  // namespace gramian::graph
