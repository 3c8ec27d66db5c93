// Fitted values and leverages of a block of rows, for every penalty of a ridge family.
#pragma once

#include "core/workspace.hpp"
#include "learn/leave_one_out.hpp"

namespace gramian {

class Leverages {
 public:
  Leverages(const Centred& z, const RidgeFamily& family);

  // Takes `height()` rows, or all that are left. Both results have a contiguous row of `height()`
  // entries for each fit or penalty. The leverages are those of unit weights.
  void find(Index first, const double* weights, Matrix<double> fitted,
            Matrix<double> leverages) const;
  Index height() const { return height_; }
  double work() const { return projection_.work(); }

 private:
  void prepare_single();
  void find_sparse(Index first, Matrix<double> fitted, Matrix<double> leverages) const;
  bool find_in_single(ConstMatrix<double> panel, const double* weights, AnyMatrix next,
                      Matrix<double> leverages) const;

  const Centred z_;
  const RidgeFamily family_;
  const Projection projection_;
  const Index height_;
  const bool tries_single_;
  const ScratchMatrix<double> coef_;  // a row per fit, in the columns of Z
  const ScratchMatrix<double> axes_;  // a row per column of the basis

  // With U = Z diag(scales), row 0 of shares (basis Uᵀ)² bounds the leverages, and each further row
  // is what a penalty takes from that bound. Close penalties thus share their rounding.
  Vector scales_;
  const ScratchMatrix<float> basis_, shares_;
  double unit_ = 1;  // of the weights, which keeps U in the range of float32
};

}  // namespace gramian
