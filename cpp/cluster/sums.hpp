// Sums of rows by cluster, in the frame's coordinates, which follow rows from one to another.
#pragma once

#include "cluster/geometry.hpp"
#include "core/function_ref.hpp"

namespace gramian::cluster {

struct Move {
  Index row;
  Label from, to;
};

class ClusterSums {
 public:
  ClusterSums(const PlainRows& x, const Frame& frame, Index clusters);

  void start(const Label* labels);
  // `labels` are those after the moves.
  void apply(std::span<const List<Move>> moves, const Label* labels);

  const double* sum(Index j) const { return table_.data() + j * stride_; }
  double weight(Index j) const { return sum(j)[totals_]; }
  Index members(Index j) const { return Index(sum(j)[totals_ + 1]); }
  double squares(Index j) const;
  void find_mean(Index j, double* mean) const;

 private:
  void add(double* table, Index row, Index j, double sign) const;
  void add_in_parts(Index items, Index rows, FunctionRef<void(double*, Index, Index)> add_items);
  bool has_cancelled();

  const PlainRows& x_;
  const Frame& frame_;
  // A cluster's line holds its sum, a vector of partial sums of squares, its weight and its count.
  const Index clusters_, squares_, totals_, stride_;
  Scratch<double> table_;
  Vector peaks_;
};

}  // namespace gramian::cluster
