#include "lowrank/nmf_quadratic.hpp"

#include "blas/vector.hpp"
#include "factor/cholesky.hpp"

namespace gramian::nmf {

BoundedQuadratic::BoundedQuadratic(Index size, std::span<const Index> order)
    : size_(size),
      order_(order),
      factor_(size * size),
      direction_(size),
      change_(size),
      image_(size) {
  free_.reserve(size);
}

double BoundedQuadratic::sweep(ConstMatrix<double> hessian, double* gradient, double* w) const {
  double decrease = 0;
  for (Index t = 0; t < size_; ++t) {
    const Index j = order_.empty() ? t : order_[t];
    const double slope = gradient[j], curvature = hessian(j, j);
    if (slope >= 0 ? slope == 0 || w[j] == 0 : curvature <= 0) continue;
    const double change = slope >= curvature * w[j] ? -w[j] : -slope / curvature;
    w[j] = std::max(w[j] + change, 0.0);
    decrease -= change * (slope + curvature * change / 2);
    add_scaled(gradient, hessian.at(j, 0), size_, change);
  }
  return decrease;
}

// A Hessian of low rank is damped, so that the step runs far along its null space.
void BoundedQuadratic::find_direction(ConstMatrix<double> hessian, const double* gradient) {
  const Index count = std::ssize(free_);
  const Matrix<double> factor = as_rows(factor_.data(), count, count);
  for (double damping = 1e-13; damping < 1; damping *= 1e4) {
    for (Index a = 0; a < count; ++a) {
      for (Index b = 0; b <= a; ++b) factor(a, b) = hessian(free_[a], free_[b]);
      factor(a, a) *= 1 + damping;
      direction_[a] = -gradient[free_[a]];
    }
    if (factor_cholesky(factor))
      return solve_cholesky<double>(factor, column_view(direction_.data(), count));
  }
  std::ranges::fill(direction_, 0.0);
}

double BoundedQuadratic::try_step(ConstMatrix<double> hessian, const double* gradient,
                                  const double* w, double length) {
  std::ranges::fill(image_, 0.0);
  for (Index a = 0; a < std::ssize(free_); ++a) {
    change_[a] = std::max(length * direction_[a], -w[free_[a]]);
    add_scaled(image_.data(), hessian.at(free_[a], 0), size_, change_[a]);
  }
  double decrease = 0;
  for (Index a = 0; a < std::ssize(free_); ++a)
    decrease -= change_[a] * (gradient[free_[a]] + image_[free_[a]] / 2);
  return decrease;
}

double BoundedQuadratic::newton_step(ConstMatrix<double> hessian, double* gradient, double* w) {
  double total = sweep(hessian, gradient, w);
  for (Index left = size_; left > 0; --left) {
    free_.clear();
    for (Index j = 0; j < size_; ++j) {
      if (w[j] > 0 && hessian(j, j) > 0) free_.push_back(j);
    }
    if (free_.empty()) break;
    find_direction(hessian, gradient);
    double boundary = INFINITY;
    for (Index a = 0; a < std::ssize(free_); ++a) {
      if (direction_[a] < 0) boundary = std::min(boundary, -w[free_[a]] / direction_[a]);
    }
    double decrease = try_step(hessian, gradient, w, 1);
    // Just past the boundary, so that the variable that blocks ends at zero exactly.
    if (boundary < 1 && !(decrease > 0))
      decrease = try_step(hessian, gradient, w, boundary * (1 + 4 * kEpsilon<double>));
    if (!(decrease > 0)) break;
    for (Index a = 0; a < std::ssize(free_); ++a) w[free_[a]] += change_[a];
    add_scaled(gradient, image_.data(), size_, 1.0);
    total += decrease;
    if (boundary >= 1) break;
  }
  return total;
}

}  // namespace gramian::nmf
