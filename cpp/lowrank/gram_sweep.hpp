// Coordinate descent on many rows against one Gram matrix G. Each row w, with its targets b, lowers
//
//   ½ wᵀGw − bᵀw + l1 ‖w‖₁ + ½ l2 ‖w‖²,  over all w or over w ≥ 0.
//
// With G = VᵀV and B = XV, that is the least squares of X ≈ WVᵀ. Each SIMD lane holds one row.
#pragma once

#include "core/vector.hpp"

namespace gramian {

// Lengths below are in the metric of G's diagonal, so no rule depends on units.
struct SweepRule {
  double l1 = 0, l2 = 0;
  bool is_nonnegative = false;
  Index most_sweeps = 1;
  // A row has settled once a sweep moves it by no more than `tolerance` of its length, or by no
  // more than `slowdown` of what the first sweep did. Neighbours go on until all have settled.
  double tolerance = 0, slowdown = 0;
  std::span<const Index> order = {};  // of the coordinates; empty for 0, 1, 2, ...
};

struct SweepOutcome {
  double movement = 0;  // the squared length of the first sweep, over all rows
  Index unsettled = 0;  // the rows that ran out of sweeps

  void operator+=(SweepOutcome other) { movement += other.movement, unsettled += other.unsettled; }
};

// For callers that have their own tasks. A coordinate without curvature stays where it is, unless
// the L1 penalty takes it to zero.
class GramSweep {
 public:
  GramSweep(ConstMatrix<double> gram, const SweepRule& rule);

  // On the calling thread. Any strides will do, and contiguous columns are the quickest.
  SweepOutcome improve(Matrix<double> rows, ConstMatrix<double> targets) const;

 private:
  struct Panel;
  template <bool IsNonnegative>
  void sweep(Panel& panel) const;

  SweepRule rule_;
  Index size_, padded_;
  List<Index> order_;
  Vector gram_;                             // G + l2 I, with its rows in the order of the sweep
  Vector curvatures_, steps_, thresholds_;  // likewise
};

// The same on the pool.
SweepOutcome sweep_rows(Matrix<double> rows, ConstMatrix<double> gram, ConstMatrix<double> targets,
                        const SweepRule& rule);

}  // namespace gramian
