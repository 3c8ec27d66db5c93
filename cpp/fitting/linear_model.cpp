#include "fitting/linear_model.hpp"

#include "blas/copy.hpp"
#include "blas/gemv.hpp"
#include "blas/trsm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "factor/qr.hpp"
#include "factor/tall_qr.hpp"

namespace gramian::fitting {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Even the Gauss-Newton step is damped by this share of each column, in case J is singular.
constexpr double kLeastRoot = 1e-14;
constexpr int kMostDampings = 30, kMostReleases = 20;

double length_of(Values x) { return norm(x.data(), Index(x.size())); }

}  // namespace

LinearModel::LinearModel(AnyMatrix jacobian, AnyMatrix residuals, double unit)
    : n_(jacobian.cols), unit_(unit), norms_(n_), cosines_(n_) {
  const Index k = std::min(jacobian.rows, n_);
  const ScratchMatrix<double> top(k, n_ + 1);
  double leftover;
  reduce_rows<double>(jacobian, residuals, top, &leftover);
  columns_.resize(n_ * k);
  copy<double>(top.left(n_), as_rows(columns_.data(), n_, k).transposed(), Part::upper);
  for (Index i = 0; i < k; ++i) c_.push_back(top(i, n_) / unit);
  for (Index j = 0; j < n_; ++j) {
    double* const column = &columns_[j * k];
    norms_[j] = norm(column, k);
    if (norms_[j] < std::numeric_limits<double>::min()) norms_[j] = 0;
    scale(column, k, norms_[j] == 0 ? 0 : 1 / norms_[j]);
    cosines_[j] = dot(column, c_.data(), k);
  }
}

Matrix<const double> LinearModel::factor() const {
  const Index count = Index(free_.size());
  return as_rows(factor_.data(), count, count + 1).left(count);
}

// RD⁻¹u
Vector LinearModel::fitted(Values u) const {
  Vector sum(c_.size());
  for (Index j = 0; j < n_; ++j) add_scaled(sum.data(), scaled().at(j, 0), scaled().cols, u[j]);
  return sum;
}

// Less ‖c‖², which would swamp a small gain.
double LinearModel::damped_value(Values u, double root) const {
  const Vector change = fitted(u);
  const double penalty = root * length_of(u), moved = length_of(change);
  return 2 * dot(c_.data(), change.data(), scaled().cols) + moved * moved + penalty * penalty;
}

// The best u, with those on a side held there. `root` is √λ.
Vector LinearModel::solve_free(double root) {
  Vector u = u_;
  free_.clear();
  for (Index j = 0; j < n_; ++j) {
    if (sides_[j] != 0) continue;
    u[j] = 0;
    if (norms_[j] > 0) free_.push_back(j);
  }
  const Index k = scaled().cols, count = Index(free_.size());
  if (count == 0) return u;

  // With the diagonal on top the pair is a band.
  const Vector held = fitted(u);
  const ScratchMatrix<double> stack(count + k, count + 1);
  fill(stack.top(count), 0);
  for (Index f = 0; f < count; ++f) {
    const Index j = free_[f];
    stack(f, f) = std::max(root, kLeastRoot * norms_[j] / scale_[j]);
    for (Index i = 0; i < k; ++i) stack(count + i, f) = scaled()(j, i);
  }
  for (Index i = 0; i < k; ++i) stack(count + i, count) = -(c_[i] + held[i]);
  factor_.resize(count * (count + 1));
  const Matrix<double> top = as_rows(factor_.data(), count, count + 1);
  factor_qr<double>(stack, top, Couplings<double>(count), n_);
  solve(upper(factor()), top.col(count));
  for (Index f = 0; f < count; ++f) u[free_[f]] = top(f, count);
  checkpoint();
  return u;
}

// Returns whether the box let u get there. If not, at least one more variable is on a side.
bool LinearModel::move_towards(const Vector& target, double root) {
  Vector clipped = u_;
  double share = kInfinity;
  Index first = -1;
  for (const Index j : free_) {
    clipped[j] = std::clamp(target[j], lower_[j], upper_[j]);
    if (!(target[j] < lower_[j] || target[j] > upper_[j])) continue;
    const double reach = (clipped[j] - u_[j]) / (target[j] - u_[j]);
    if (reach < share) share = reach, first = j;
  }
  if (first < 0) return u_ = target, true;

  for (const Index j : free_) u_[j] += share * (target[j] - u_[j]);
  u_[first] = clipped[first];
  // Clipping may settle many variables at once, but only stopping short is sure to gain.
  if (damped_value(clipped, root) < damped_value(u_, root)) u_ = clipped;
  for (const Index j : free_) {
    if (u_[j] <= lower_[j] && target[j] < lower_[j]) sides_[j] = -1, u_[j] = lower_[j];
    if (u_[j] >= upper_[j] && target[j] > upper_[j]) sides_[j] = 1, u_[j] = upper_[j];
  }
  return false;
}

// Frees the variables that would gain by leaving their side, and returns whether there are any.
bool LinearModel::release(double root) {
  if (std::ranges::count(sides_, 0) == n_) return false;
  Vector rest = fitted(u_);
  add_scaled(rest.data(), c_.data(), scaled().cols, 1.0);
  bool any = false;
  for (Index j = 0; j < n_; ++j) {
    const double slope = dot(scaled().at(j, 0), rest.data(), scaled().cols) + root * root * u_[j];
    if (double(sides_[j]) * slope > kLeastRoot * norms_[j] / scale_[j]) sides_[j] = 0, any = true;
  }
  return any;
}

void LinearModel::solve_in_box(double root) {
  int releases = 0;
  do {
    while (!move_towards(solve_free(root), root)) continue;
  } while (++releases < kMostReleases && release(root));
}

Step LinearModel::step(Values scale_by, double radius, double damping, Values lower, Values upper,
                       double* p, Index* sides) {
  const Index k = Index(c_.size());
  scale_.assign(scale_by.begin(), scale_by.end());
  scaled_ = columns_;
  lower_.assign(n_, -kInfinity);
  upper_.assign(n_, kInfinity);
  u_.assign(n_, 0);
  sides_.assign(n_, 0);
  Vector gradient(n_);
  for (Index j = 0; j < n_; ++j) {
    if (norms_[j] == 0) scale_[j] = unit_;
    scale(&scaled_[j * k], k, norms_[j] / scale_[j]);
    gradient[j] = cosines_[j] * (norms_[j] / scale_[j]);
    if (lower.empty()) continue;
    lower_[j] = lower[j] * scale_[j] / unit_;
    upper_[j] = upper[j] * scale_[j] / unit_;
  }

  // Newton's method on 1/‖u(λ)‖, which is nearly linear, within a bracket.
  const double aim = radius / unit_;
  double lambda = 0, low = 0, high = length_of(gradient) / aim, length = 0;
  for (int round = 0;; ++round) {
    solve_in_box(std::sqrt(lambda));
    length = length_of(u_);
    const bool fits = length <= 1.1 * aim && (lambda == 0 || length >= 0.9 * aim);
    if (fits || round == kMostDampings) break;
    (length < aim ? high : low) = lambda;

    Vector w;
    for (const Index j : free_) w.push_back(u_[j] / length);
    if (!w.empty()) solve(gramian::upper(factor()).transposed(), column_view(w.data(), w.size()));
    const double rate = length_of(w);
    lambda += (length / aim - 1) / (rate * rate);
    if (round == 0 && damping > lambda && damping < high) lambda = damping;
    if (!(lambda > low && lambda < high)) lambda = std::max(1e-3 * high, std::sqrt(low * high));
  }

  for (Index j = 0; j < n_; ++j) p[j] = u_[j] * unit_ / scale_[j];
  std::ranges::copy(sides_, sides);
  return {lambda, length * unit_, -damped_value(u_, 0), -dot(gradient.data(), u_.data(), n_)};
}

// By the seminormal equations, since Q is gone and a correction needs few digits.
double LinearModel::correct(ConstMatrix<double> jacobian, Values excess, double* change) const {
  std::fill_n(change, n_, 0.0);
  if (free_.empty()) return 0;
  Vector e(excess.begin(), excess.end()), sums(n_), w;
  scale(e.data(), jacobian.rows, -1 / unit_);
  gemv<double>(column_view(sums.data(), n_), Update::assign, jacobian.transposed(),
               column_view(e.data(), jacobian.rows));
  for (const Index j : free_) w.push_back(sums[j] / scale_[j]);
  solve(upper(factor()).transposed(), column_view(w.data(), w.size()));
  solve(upper(factor()), column_view(w.data(), w.size()));
  for (std::size_t f = 0; f < w.size(); ++f) change[free_[f]] = w[f] * unit_ / scale_[free_[f]];
  return length_of(w) * unit_;
}

}  // namespace gramian::fitting
