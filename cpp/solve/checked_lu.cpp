#include "solve/checked_lu.hpp"

#include "blas/rows.hpp"
#include "blas/vector.hpp"
#include "core/random.hpp"
#include "simd/lanes.hpp"
#include "solve/residual.hpp"
#include "solve/screen.hpp"

namespace gramian {
namespace {

constexpr Index kMostRiders = 24;

}  // namespace

template <Real T>
CheckedLU<T>::CheckedLU(AnyMatrix a, Matrix<T> b)
    : a_(a), factors_(a.rows, a.rows), swaps_(a.rows), row_norms_(a.rows) {
  if (a.rows == 0) return;
  load();
  if (lanes::all_safe<T>(row_norms_)) {
    const Matrix<T> riders = b.cols < kMostRiders ? b : Matrix<T>{};
    const Status status = factor_lu<T>(factors_, swaps_);
    const Probe result = status ? probe(riders) : Probe{};
    if (!result.passed()) this->verdict = examine(status, result.stable);
    if (result.passed() && !riders.empty()) return;
  } else {
    this->verdict = is_finite(factors_.view()) ? examine({}, false) : Verdict{Verdict::non_finite};
  }
  answer(b);
}

// No scaling suits every right-hand side, so refinement makes up the difference.
template <Real T>
void CheckedLU<T>::answer(Matrix<T> b) const {
  if (!this->verdict.has_answer()) return fill(b, kNaN<T>);
  if (b.empty()) return;
  if (balanced_) return solve(b, Transpose::no);
  const ScratchMatrix<T> sides(b.rows, b.cols);
  copy<T>(b, sides);
  solve(b, Transpose::no);
  refine<T>(a_, *this, sides.view(), b);
}

template <Real T>
void CheckedLU<T>::load() {
  const Index n = a_.cols;
  copy_visiting<T>(a_, factors_, [&](Index i, T* row) {
    if (scales_) scales_->apply(i, row, row);
    row_norms_[i] = sum_abs(row, n);
  });
}

// Of the matrix that was factored, scaled or not. If it passes, the riders are solved too.
template <Real T>
auto CheckedLU<T>::probe(Matrix<T> riders) const -> Probe {
  const Index n = a_.rows, k = riders.cols, stride = padded_stride<T>(k + 1);
  const Scratch<T> x(n), residuals(n), room(n * stride);
  const Matrix<T> sides{room.data(), n, k + 1, stride, 1};
  copy(riders, sides.left(k));
  for (Index i = 0; i < n; ++i) sides(i, k) = residuals[i] = probe_entry<T>(i) * row_norms_[i];
  LU<T>{factors_, swaps_}.solve(sides);
  for (Index i = 0; i < n; ++i) x[i] = sides(i, k);
  if (!all_finite(x.data(), n)) return {};
  const T growth = max_abs(x.data(), n);

  if (scales_) {
    visit_rows_in_parallel<T>(a_, [&](Index i, const T* row) {
      const Scratch<T> scaled(n);
      scales_->apply(i, row, scaled.data());
      residuals[i] -= dot(scaled.data(), x.data(), n);
    });
  } else {
    subtract_any_product(residuals.column(), a_, x.column());
  }
  const T limit = screen::residual_limit<T>(n) * growth;
  bool stable = true;
  for (Index i = 0; i < n; ++i) stable &= std::abs(residuals[i]) <= limit * row_norms_[i];
  const Probe result{stable, growth <= screen::growth_limit<T>(n)};
  if (result.passed()) copy(sides.left(k), riders);
  return result;
}

// No one scaling suits every matrix, so each is tried until one gives a sound order of pivots.
template <Real T>
Status CheckedLU<T>::refactor_scaled() {
  using First = typename Equilibration<T>::First;
  const std::optional<First> choices[] = {First::means, std::nullopt, First::rows};
  const Scratch<T> norms(a_.rows);
  for (Index i = 0; i < a_.rows; ++i) norms[i] = std::min(row_norms_[i], kLargest<T> / 4);
  const auto refactor = [&](std::optional<First> first) {
    first ? void(scales_.emplace(a_, *first)) : scales_.reset();
    load();
    return factor_lu<T>(factors_, swaps_);
  };

  std::optional<First> best = choices[0];
  T least = std::numeric_limits<T>::infinity();
  for (const std::optional<First> first : choices) {
    if (!first && !lanes::all_safe<T>(norms)) continue;
    const Status status = refactor(first);
    const T error = status ? probe_error<T>(a_, *this, norms) : least;
    if (status && error <= 8 * kEpsilon<T>) return status;
    if (error < least) least = error, best = first;
  }
  return refactor(best);
}

template <Real T>
Verdict CheckedLU<T>::examine(Status first_status, bool stable) {
  balanced_ = (stable || !first_status) && lanes::all_safe<T>(row_norms_) &&
              screen::are_within<T>(row_norms_, 16);
  Status status = first_status;
  if (!balanced_) {
    status = refactor_scaled();
    stable = status && probe().stable;
  }
  if (!status) return {Verdict::singular, double(status.bad_pivot)};
  if (!stable) {
    if (!scales_) scales_.emplace(a_, Equilibration<T>::First::rows);
    load();
    orthogonal_.emplace(factors_);
  }

  const T rcond =
      scaled_rcond<T>(a_, [&](Matrix<T> x, Transpose transpose) { solve(x, transpose); });
  // Another order of pivots can turn an exact zero into rounding noise.
  if (rcond >= (first_status ? 1 : 64) * kEpsilon<T>) return {};
  if (!first_status) return {Verdict::singular, double(first_status.bad_pivot)};
  return {Verdict::ill_conditioned, rcond};
}

template <Real T>
void CheckedLU<T>::solve(Matrix<T> b, Transpose transpose) const {
  const bool plain = transpose == Transpose::no;
  if (scales_) scale_rows(b, (plain ? scales_->rows : scales_->cols).data());
  if (orthogonal_) {
    if (plain) orthogonal_->q.apply(b, Transpose::yes);
    gramian::solve(upper(orthogonal_->r.view()), b, transpose);
    if (!plain) orthogonal_->q.apply(b);
  } else {
    LU<T>{factors_, swaps_}.solve(b, transpose);
  }
  if (scales_) scale_rows(b, (plain ? scales_->cols : scales_->rows).data());
}

template <Real T>
void CheckedLU<T>::invert(Matrix<T> inverse) const {
  if (orthogonal_) {
    set_identity(inverse);
    return solve(inverse.transposed(), Transpose::yes);
  }
  LU<T>{factors_, swaps_}.invert(inverse);
  if (!scales_) return;
  scale_rows(inverse, scales_->cols.data());
  scale_cols(inverse, scales_->rows.data());
}

// Scaling by powers of two is undone exactly, and leaves only a better order of pivots.
template <Real T>
void CheckedLU<T>::write_factors(Matrix<T> factors, std::span<Index> swaps) const {
  if (orthogonal_ || !this->verdict.has_answer()) {
    copy(a_, factors);
    factor_lu(factors, swaps);
    return;
  }
  copy(factors_.view(), factors);
  std::copy(swaps_.begin(), swaps_.end(), swaps.begin());
  if (!scales_) return;
  const Scratch<T> rows(a_.rows);
  copy(scales_->rows.column(), rows.column());
  swap_rows(rows.column(), swaps);
  for (Index i = 0; i < factors.rows; ++i) {
    for (Index j = 0; j < i; ++j) factors(i, j) *= rows[j] / rows[i];
    for (Index j = i; j < factors.cols; ++j)
      factors(i, j) = factors(i, j) / scales_->cols[j] / rows[i];
  }
}

template class CheckedLU<float>;
template class CheckedLU<double>;

}  // namespace gramian
