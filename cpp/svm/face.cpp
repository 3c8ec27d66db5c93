// An active-set method on the free coefficients. Each pass takes the Newton step that keeps Σβ. If
// a bound cuts it short, that coefficient leaves the Cholesky factor, at O(n²). A singular K gets
// a ridge at the level of its rounding, so the step runs along its null space to a bound.
#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "factor/cholesky.hpp"
#include "factor/update.hpp"
#include "svm/dual.hpp"

namespace gramian::svm {
namespace {

class Face {
 public:
  Face(ConstMatrix<double> gram, const Dual& dual, std::span<const Index> free)
      : part(dual.part(free)),
        direction_(part.size()),
        n_(part.size()),
        gram_(n_, n_),
        factor_(n_, n_),
        is_moving_(n_, 1),
        ones_(n_),
        change_(n_) {
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j < n_; ++j) gram_(i, j) = gram(free[i], free[j]);
    }
  }

  // UᵀU = K + a constant, which changes no step that keeps Σβ and may cure a singularity.
  bool factor(double ridge) {
    const double constant = sum_abs(part.diagonal.data(), n_) / double(n_);
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j <= i; ++j) factor_(i, j) = gram_(i, j) + constant;
      factor_(i, i) *= 1 + ridge;
    }
    if (!factor_cholesky(factor_.view())) return false;
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j < i; ++j) factor_(j, i) = factor_(i, j);
    }
    return true;
  }

  // Returns whether a bound stopped the step, so that another may follow.
  bool step() {
    const double slope = find_direction();
    if (!(slope > 0)) return false;
    for (Index i = 0; i < n_; ++i) change_[i] = dot(gram_.at(i, 0), direction_.data(), n_);
    const double curvature = dot(change_.data(), direction_.data(), n_);
    double length = curvature > 0 ? slope / curvature : kInfinity;
    Index blocked = -1;
    for (Index i = 0; i < n_; ++i) {
      if (direction_[i] == 0) continue;
      const double bound = direction_[i] > 0 ? part.high[i] : part.low[i];
      const double room = (bound - part.beta[i]) / direction_[i];
      if (room < length) length = room, blocked = i;
    }
    if (!std::isfinite(length)) return false;
    for (Index i = 0; i < n_; ++i) {
      if (const double change = length * direction_[i]; change != 0) part.move(i, change);
    }
    add_scaled(part.residuals.data(), change_.data(), n_, -length);
    if (blocked >= 0) hold(blocked);
    return blocked >= 0;
  }

  Dual part;

 private:
  // Zeroes the entries that are held, and makes the others sum to zero.
  void project(double* x) const {
    const double mean = dot(x, is_moving_.data(), n_) / sum_abs(is_moving_.data(), n_);
    for (Index i = 0; i < n_; ++i) x[i] = (x[i] - mean) * is_moving_[i];
  }

  // Returns the rate at which the objective falls along it.
  double find_direction() {
    std::ranges::copy(part.residuals, change_.begin());
    project(change_.data());
    std::ranges::copy(change_, direction_.begin());
    std::ranges::copy(is_moving_, ones_.begin());
    const Triangle<double> u = upper(factor_.view());
    solve(u.transposed(), direction_.column());
    solve(u.transposed(), ones_.column());
    const double multiplier =
        dot(direction_.data(), ones_.data(), n_) / dot(ones_.data(), ones_.data(), n_);
    add_scaled(direction_.data(), ones_.data(), n_, -multiplier);
    solve(u, direction_.column());
    project(direction_.data());
    return dot(direction_.data(), change_.data(), n_);
  }

  // Turns row and column k of the factored matrix into those of the identity.
  void hold(Index k) {
    is_moving_[k] = 0;
    update_cholesky(factor_.corner(k + 1), factor_.at(k, k + 1));
    fill(factor_.row(k), 0), fill(factor_.col(k), 0);
    factor_(k, k) = 1;
  }

  Scratch<double> direction_;
  Index n_;
  ScratchMatrix<double> gram_, factor_;
  Scratch<double> is_moving_, ones_, change_;
};

}  // namespace

double descend_face(ConstMatrix<double> gram, Dual& dual, std::span<const Index> free) {
  const Index n = std::ssize(free);
  const double squared = double(n) * double(n), factoring = squared * (double(n) / 3 + 64);
  Face face(gram, dual, free);
  // The kernel is indefinite, and the next attempt can wait.
  if (!face.factor(1e-14) && !face.factor(1e-11)) return 32 * factoring;
  Index passes = 1;
  for (; face.step() && passes + 1 < n; ++passes) checkpoint();
  for (Index i = 0; i < n; ++i) {
    const double change = face.part.beta[i] - std::exchange(dual.beta[free[i]], face.part.beta[i]);
    add_scaled(dual.residuals.data(), gram.at(free[i], 0), dual.size(), -change);
  }
  return factoring + 16 * squared * double(passes);
}

}  // namespace gramian::svm
