#include "graph/partition.hpp"

#include "core/random.hpp"
#include "core/thread_pool.hpp"
#include "graph/level.hpp"

namespace gramian::graph {
namespace {

constexpr Index kSmallGraph = 8192;
constexpr Index kPiecesPerPart = 16;   // where the tournament is held
constexpr Index kCoarsestPerPart = 6;  // where its attempts turn back
constexpr Index kAttempts = 4;         // a power of two

struct Solution {
  Labels labels;
  double objective;
};

Solution refined(const Level& level, Goal goal, Labels labels, std::uint64_t seed) {
  const double objective = refine(level, goal, labels, seed);
  return {std::move(labels), objective};
}

Index linked_nodes(const Level& level) {
  return level.size - std::count(level.degree, level.degree + level.size, 0.0);
}

bool shrinks(const Level& level, const Grouping& grouping) {
  return 8 * (level.size - grouping.count) > linked_nodes(level);
}

// Solves the contracted graph, and refines that solution.
Solution through(const Level& level, Goal goal, const Grouping& grouping, std::uint64_t seed,
                 FunctionRef<Solution(const Level&)> solve_coarse) {
  const Labels coarse = solve_coarse(Contraction(level, grouping)).labels;
  Labels labels(level.size);
  for (Index i = 0; i < level.size; ++i) labels[i] = coarse[grouping.group[i]];
  return refined(level, goal, std::move(labels), seed);
}

Solution agglomerated(const Level& level, Goal goal, std::uint64_t seed) {
  return refined(level, goal, agglomerate(level, goal, goal.parts).group, seed);
}

// One trip down to a few nodes per part, and back.
Solution attempt(const Level& level, Goal goal, std::uint64_t seed) {
  if (linked_nodes(level) > kCoarsestPerPart * goal.parts) {
    const Grouping grouping = group_neighbours(level, goal, nullptr, seed);
    const auto descend = [&](const Level& coarse) {
      return attempt(coarse, goal, random_bits(seed));
    };
    if (shrinks(level, grouping)) return through(level, goal, grouping, seed, descend);
  }
  return agglomerated(level, goal, seed);
}

// A trip that merges only nodes on which two solutions agree, so that each piece where they differ
// comes to move as one. A district is parts * (the better label) + (the other).
Solution recombine(const Level& level, Goal goal, const List<Index>& districts,
                   std::uint64_t seed) {
  const Grouping grouping = group_neighbours(level, goal, districts.data(), seed);
  if (shrinks(level, grouping)) {
    List<Index> merged(grouping.count);
    for (Index i = 0; i < level.size; ++i) merged[grouping.group[i]] = districts[i];
    return through(level, goal, grouping, seed, [&](const Level& coarse) {
      return recombine(coarse, goal, merged, random_bits(seed));
    });
  }
  Labels labels(level.size);
  for (Index i = 0; i < level.size; ++i) labels[i] = Node(districts[i] / goal.parts);
  const Solution kept = refined(level, goal, std::move(labels), seed);
  const Solution fresh = attempt(level, goal, seed);
  return fresh.objective < kept.objective ? fresh : kept;
}

Solution crossed(const Level& level, Goal goal, Solution better, Solution other,
                 std::uint64_t seed) {
  if (other.objective < better.objective) std::swap(better, other);
  if (better.objective == 0) return better;
  List<Index> districts(level.size);
  for (Index i = 0; i < level.size; ++i)
    districts[i] = goal.parts * better.labels[i] + other.labels[i];
  return recombine(level, goal, districts, seed);
}

// Independent attempts, recombined in pairs until one is left.
Solution tournament(const Level& level, Goal goal, std::uint64_t seed) {
  std::vector<Solution> pool(kAttempts);
  const double work = 400 * level.work();
  parallel_for(kAttempts, work, [&](Index t) {
    pool[t] = (t ? attempt : agglomerated)(level, goal, random_bits(seed + t));
  });
  for (Index half = kAttempts / 2; half > 0; half /= 2) {
    parallel_for(half, work, [&](Index t) {
      pool[t] = crossed(level, goal, std::move(pool[t]), std::move(pool[t + half]),
                        random_bits(seed - half - t));
    });
  }
  return std::move(pool[0]);
}

// Where every node has many lighter ones below it, as in a balanced tree, one cluster stays the
// worst while it swallows the whole trunk, and the best cuts with it.
bool has_snowballed(const Level& level, const Grouping& grouping) {
  List<Index> sizes(grouping.count, 0);
  for (const Node group : grouping.group) ++sizes[group];
  return 16 * std::ranges::max(sizes) > level.size;
}

// Agglomeration sees whole clusters where grouping sees single edges, and so keeps communities far
// better. It costs more too, and takes over once the graph is small.
Solution solve(const Level& level, Goal goal, std::uint64_t seed) {
  const Index pieces = kPiecesPerPart * goal.parts;
  if (level.size <= pieces) return tournament(level, goal, seed);
  const auto descend = [&](const Level& coarse) { return solve(coarse, goal, random_bits(seed)); };
  if (linked_nodes(level) > std::max(kSmallGraph, 4 * pieces)) {
    const Grouping grouping = group_neighbours(level, goal, nullptr, seed);
    if (shrinks(level, grouping)) return through(level, goal, grouping, seed, descend);
  }
  const Grouping grouping = agglomerate(level, goal, std::max(pieces, level.size / 4));
  Solution found = through(level, goal, grouping, seed, descend);
  if (found.objective == 0 || !has_snowballed(level, grouping)) return found;
  return crossed(level, goal, std::move(found), attempt(level, goal, seed), seed);
}

}  // namespace

void partition(const Adjacency& a, Objective objective, Index parts, std::uint64_t seed,
               Node* labels) {
  const Goal goal{parts, objective == Objective::ratio_association};
  Scratch<double> mass(a.size), bias(a.size), degree(a.size);
  for_node_ranges(a, [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      double outward = 0, loop = 0;
      for (Index e = a.starts[i]; e < a.starts[i + 1]; ++e)
        a.targets[e] == i ? loop += a.weights[e] : outward += a.weights[e];
      degree[i] = outward;
      // The floor keeps the reciprocal of a mass finite.
      mass[i] = objective == Objective::normalized_cut ? std::max(outward + loop, 1e-280) : 1;
      bias[i] = goal.has_bias ? -(outward + loop) : 0;
    }
  });
  const Level finest{a.size,    a.entries(), a.starts,    a.starts + 1, a.targets,
                     a.weights, mass.data(), bias.data(), degree.data()};
  const Labels found = solve(finest, goal, random_bits(seed)).labels;
  Labels names(parts, -1);
  for (Node i = 0, next = 0; i < a.size; ++i) {
    if (names[found[i]] < 0) names[found[i]] = next++;
    labels[i] = names[found[i]];
  }
}

double cut_value(const Adjacency& a, Objective objective, Index parts, const Index* labels) {
  Scratch<double> inside(a.size), outside(a.size);
  for_node_ranges(a, [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      double within = 0, across = 0;
      for (Index e = a.starts[i]; e < a.starts[i + 1]; ++e) {
        const double kept = labels[a.targets[e]] == labels[i] ? a.weights[e] : 0;
        within += kept, across += a.weights[e] - kept;
      }
      inside[i] = within, outside[i] = across;
    }
  });
  Vector sums(parts), masses(parts);
  for (Index i = 0; i < a.size; ++i) {
    sums[labels[i]] += objective == Objective::ratio_association ? inside[i] : outside[i];
    masses[labels[i]] += objective == Objective::normalized_cut ? inside[i] + outside[i] : 1;
  }
  double value = 0;
  for (Index p = 0; p < parts; ++p) value += masses[p] > 0 ? sums[p] / masses[p] : 0;
  return value;
}

}  // namespace gramian::graph
