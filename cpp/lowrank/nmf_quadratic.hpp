// Projected Newton steps for one row, on a quadratic over w ≥ 0.
#pragma once

#include "core/vector.hpp"

namespace gramian::nmf {

// The Hessian has contiguous rows. Both steps keep `gradient` that of `w`, and return the decrease.
class BoundedQuadratic {
 public:
  // An empty `order` of the coordinates is their own.
  explicit BoundedQuadratic(Index size, std::span<const Index> order = {});

  // One pass of exact steps along the coordinates.
  double sweep(ConstMatrix<double> hessian, double* gradient, double* w) const;
  // A sweep, which frees the variables that want to rise, and then Newton's step on the positive
  // ones. That is projected if it gains so, and else stops at the first bound. While a step meets
  // bounds, another follows on the variables that are left.
  double newton_step(ConstMatrix<double> hessian, double* gradient, double* w);

 private:
  void find_direction(ConstMatrix<double> hessian, const double* gradient);

  // Fills `change_` and its `image_` under the Hessian, and returns the decrease.
  double try_step(ConstMatrix<double> hessian, const double* gradient, const double* w,
                  double length);

  Index size_;
  std::span<const Index> order_;
  List<Index> free_;
  Vector factor_, direction_, change_, image_;
};

}  // namespace gramian::nmf
