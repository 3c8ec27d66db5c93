#include "factor/band_lu.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"

namespace gramian {
namespace {

// Row i -= factor x row k.
template <Real T>
GRAMIAN_INLINE void subtract_row(Matrix<T> b, Index i, T factor, Index k) {
  if (b.col_stride == 1 && b.cols >= kLanes<T>)
    return add_scaled(b.at(i, 0), b.at(k, 0), b.cols, -factor);
  for (Index j = 0; j < b.cols; ++j) b(i, j) = neg_mul_add(factor, b(k, j), b(i, j));
}

template <Real T>
GRAMIAN_INLINE void exchange_rows(Matrix<T> b, Index i, Index k) {
  for (Index j = 0; i != k && j < b.cols; ++j) std::swap(b(i, j), b(k, j));
}

template <Real T>
GRAMIAN_INLINE void divide_row(Matrix<T> b, Index i, T divisor) {
  for (Index j = 0; j < b.cols; ++j) b(i, j) /= divisor;
}

}  // namespace

template <Real T>
BandLU<T>::BandLU(AnyMatrix a, Index below, Index above, bool scale_rows)
    : row_norms(a.rows, 0),
      n_(a.rows),
      below_(below),
      reach_(std::min(below + above, n_ - 1)),
      storage_(n_ * (below + reach_ + 1), 0),
      scales_(n_),
      swaps_(n_),
      lu_{storage_.data() + below, n_, n_, below + reach_, 1} {
  a.read([&](auto typed) {
    for (Index i = 0; i < n_; ++i) {
      const Index first = std::max<Index>(i - below, 0), last = std::min(i + above, n_ - 1);
      for (Index j = first; j <= last; ++j) row_norms[i] += std::abs(T(typed(i, j)));
      scales_[i] = scale_rows ? unit_scale(row_norms[i]) : 1;
      for (Index j = first; j <= last; ++j) lu_(i, j) = T(typed(i, j)) * scales_[i];
    }
  });

  for (Index j = 0; j < n_; ++j) {
    Index pivot = j;  // a lower triangle is best left to plain substitution
    for (Index i = j + 1; above > 0 && i <= last_row(j); ++i) {
      if (std::abs(lu_(i, j)) > std::abs(lu_(pivot, j))) pivot = i;
    }
    swaps_[j] = pivot;
    if (lu_(pivot, j) == 0) {
      status = {j};
      return;
    }
    exchange_rows(lu_.col_range(j, last_col(j) + 1), j, pivot);
    for (Index i = j + 1; i <= last_row(j); ++i) {
      subtract_row(lu_.col_range(j + 1, last_col(j) + 1), i, lu_(i, j) /= lu_(j, j), j);
    }
    if (j % 256 == 255) checkpoint();
  }
}

// The multipliers were not swapped, so swaps and eliminations alternate as they did then.
template <Real T>
void BandLU<T>::solve(Matrix<T> b, Transpose transpose) const {
  if (transpose == Transpose::no) {
    scale_rows(b, scales_.data());
    for (Index j = 0; j < n_; ++j) {
      exchange_rows(b, j, swaps_[j]);
      for (Index i = j + 1; i <= last_row(j); ++i) subtract_row(b, i, lu_(i, j), j);
    }
    for (Index i = n_ - 1; i >= 0; --i) {
      for (Index j = last_col(i); j > i; --j) subtract_row(b, i, lu_(i, j), j);
      divide_row(b, i, lu_(i, i));
    }
    return;
  }
  for (Index i = 0; i < n_; ++i) {
    divide_row(b, i, lu_(i, i));
    for (Index j = i + 1; j <= last_col(i); ++j) subtract_row(b, j, lu_(i, j), i);
  }
  for (Index j = n_ - 1; j >= 0; --j) {
    for (Index i = j + 1; i <= last_row(j); ++i) subtract_row(b, j, lu_(i, j), i);
    exchange_rows(b, j, swaps_[j]);
  }
  scale_rows(b, scales_.data());
}

template class BandLU<float>;
template class BandLU<double>;

}  // namespace gramian
