#include "solve/checked_lu.hpp"

#include "blas/rows.hpp"
#include "blas/vector.hpp"
#include "core/random.hpp"
#include "simd/lanes.hpp"
#include "solve/screen.hpp"

namespace gramian {
namespace {

template <Real T>
bool in_safe_range(std::span<const T> norms) {
  return std::all_of(norms.begin(), norms.end(), [](T norm) { return lanes::is_safe(norm); });
}

template <Real T>
bool is_balanced(std::span<const T> norms) {
  const auto [least, most] = std::minmax_element(norms.begin(), norms.end());
  return *most <= *least * 16;
}

}  // namespace

template <Real T>
CheckedLU<T>::CheckedLU(AnyMatrix a)
    : a_(a), factors_(a.rows, a.rows), swaps_(a.rows), row_norms_(a.rows) {
  if (a.rows == 0) return;
  load();
  if (!in_safe_range<T>(row_norms_)) {
    verdict_ = is_finite<T>(factors_) ? examine({}, false) : Verdict{Verdict::non_finite};
    return;
  }
  const Status status = factor_lu<T>(factors_, swaps_);
  const Probe result = status ? probe() : Probe{};
  if (!result.stable || !result.tame) verdict_ = examine(status, result.stable);
}

template <Real T>
void CheckedLU<T>::load() {
  const Index n = a_.cols;
  copy_visiting<T>(a_, factors_, [&](Index i, T* row) {
    if (scales_) scales_->apply(i, row, row);
    row_norms_[i] = sum_abs(row, n);
  });
}

// Of the matrix that was factored, scaled or not.
template <Real T>
auto CheckedLU<T>::probe() const -> Probe {
  const Index n = a_.rows;
  const Scratch<T> x(n), residuals(n);
  for (Index i = 0; i < n; ++i) x[i] = residuals[i] = probe_entry<T>(i) * row_norms_[i];
  LU<T>{factors_, swaps_}.solve(x.column());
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
  return {stable, growth <= screen::growth_limit<T>(n)};
}

template <Real T>
Verdict CheckedLU<T>::examine(Status first_status, bool stable) {
  const bool balanced = in_safe_range<T>(row_norms_) && is_balanced<T>(row_norms_);
  Status status = first_status;
  if (!balanced) {
    scales_.emplace(a_, Equilibration<T>::First::rows);
    load();
    status = factor_lu<T>(factors_, swaps_);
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
  if (rcond >= kEpsilon<T>) return {};
  // Another order of pivots can turn an exact zero into rounding noise.
  if (!first_status) return {Verdict::singular, double(first_status.bad_pivot)};
  return {Verdict::ill_conditioned, rcond};
}

template <Real T>
void CheckedLU<T>::solve(Matrix<T> b, Transpose transpose) const {
  if (!verdict_.has_answer()) return fill(b, kNaN<T>);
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
  if (orthogonal_ || !verdict_.has_answer()) {
    set_identity(inverse);
    return solve(inverse.transposed(), Transpose::yes);
  }
  LU<T>{factors_, swaps_}.invert(inverse);
  if (!scales_) return;
  scale_rows(inverse, scales_->cols.data());
  scale_cols(inverse, scales_->rows.data());
}

template class CheckedLU<float>;
template class CheckedLU<double>;

}  // namespace gramian
