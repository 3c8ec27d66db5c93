// The textbook algorithms, for matrices of a few rows. V is a scalar, or a vector that holds the
// same entry of several matrices; no branch depends on a value, and both give the same bits.
#pragma once

#include "simd/lanes.hpp"

namespace gramian::unblocked {

// y -= x M, for rows x and y. Four sums at a time hide the latency and share the loads of x.
template <class V>
GRAMIAN_INLINE void subtract_combination(Matrix<V> y, Matrix<V> x, Matrix<V> m) {
  const auto entries = [&]<int Count>(Index j) GRAMIAN_INLINE_LAMBDA {
    V sums[Count];
    GRAMIAN_UNROLL
    for (int c = 0; c < Count; ++c) sums[c] = y(0, j + c);
    for (Index k = 0; k < m.rows; ++k) {
      GRAMIAN_UNROLL
      for (int c = 0; c < Count; ++c) sums[c] = neg_mul_add(x(0, k), m(k, j + c), sums[c]);
    }
    GRAMIAN_UNROLL
    for (int c = 0; c < Count; ++c) y(0, j + c) = sums[c];
  };
  if (m.rows == 0) return;
  Index j = 0;
  for (; j + 4 <= y.cols; j += 4) entries.template operator()<4>(j);
  if (y.cols & 2) entries.template operator()<2>(j);
  if (y.cols & 1) entries.template operator()<1>(y.cols - 1);
}

// Brings column j up to date, from the diagonal down, with the j columns of L that `l` holds.
template <class V>
GRAMIAN_INLINE void update_column(Matrix<V> l, Index j, Matrix<V> multipliers) {
  const Matrix<V> below = l.rows_from(j).transposed();
  subtract_combination(below.row(j), multipliers, below.top(j));
}

// Swaps row i with row `other`, which is not above it and may differ from lane to lane.
template <class V>
GRAMIAN_INLINE void swap_row(Matrix<V> a, Index i, V other) {
  const auto swap_where = [&](MaskOf<V> mask, Index row) GRAMIAN_INLINE_LAMBDA {
    for (Index j = 0; j < a.cols; ++j) {
      const V first = a(i, j), second = a(row, j);
      a(i, j) = lanes::select(mask, second, first);
      a(row, j) = lanes::select(mask, first, second);
    }
  };
  if (Real<V> || a.rows - i > kLanesOf<V> + 1) {
    const auto rows = lanes::unpack(other);
    for (Index lane = 0; lane < kLanesOf<V>; ++lane) {
      swap_where(lanes::only<V>(lane), Index(rows[lane]));
    }
  } else {
    for (Index row = i + 1; row < a.rows; ++row) swap_where(other == V(ScalarOf<V>(row)), row);
  }
}

// PA = LU in Crout's order. A zero pivot spreads NaN.
template <class V>
GRAMIAN_INLINE void factor_lu(Matrix<V> a, V* swaps) {
  for (Index j = 0; j < a.rows; ++j) {
    update_column(a, j, a.col(j).top(j).transposed());
    V largest = lanes::abs(a(j, j));
    swaps[j] = V(ScalarOf<V>(j));
    for (Index i = j + 1; i < a.rows; ++i) {
      const V size = lanes::abs(a(i, j));
      swaps[j] = lanes::select(size > largest, V(ScalarOf<V>(i)), swaps[j]);
      largest = lanes::max(largest, size);
    }
    swap_row(a, j, swaps[j]);
    for (Index i = j + 1; i < a.rows; ++i) a(i, j) /= a(j, j);
    subtract_combination(a.row(j).cols_from(j + 1), a.row(j), a.top(j).cols_from(j + 1));
  }
}

// Overwrites B with L⁻¹B. Reversing both turns it into a solve with an upper triangle.
template <bool UnitDiagonal, class V>
GRAMIAN_INLINE void solve_lower(Matrix<V> l, Matrix<V> b) {
  for (Index i = 0; i < b.rows; ++i) {
    subtract_combination(b.row(i), l.row(i), b.top(i));
    if constexpr (!UnitDiagonal) {
      const V pivot = l(i, i);
      for (Index j = 0; j < b.cols; ++j) b(i, j) /= pivot;
    }
  }
}

template <class V>
GRAMIAN_INLINE void solve_upper(Matrix<V> u, Matrix<V> b) {
  solve_lower<false>(u.reversed(), b.reversed_rows());
}

// Overwrites the lower triangle with L, where A = L Lᵀ. Returns the first pivot that is not
// positive, or the size of the matrix. NaN passes, and shows in the factor.
template <class V>
GRAMIAN_INLINE V factor_cholesky(Matrix<V> a) {
  using T = ScalarOf<V>;
  V failed = V(T(a.rows));
  for (Index j = 0; j < a.rows; ++j) {
    update_column(a, j, a.row(j));
    const V index = V(T(j));
    failed = lanes::select(MaskOf<V>((a(j, j) <= V(0)) & (failed > index)), index, failed);
    const V root = a(j, j) = lanes::sqrt(a(j, j));
    for (Index i = j + 1; i < a.rows; ++i) a(i, j) /= root;
  }
  return failed;
}

// H = I - tau v vᵀ maps (alpha, x) to (beta, 0), where v = (1, scale x). The sign is LAPACK's.
template <class V>
struct Reflection {
  V beta, tau, scale;

  // `squares` is ‖x‖². Nothing here guards against overflow.
  static GRAMIAN_INLINE Reflection of(V alpha, V squares) {
    const V beta = -lanes::copysign(lanes::sqrt(mul_add(alpha, alpha, squares)), alpha);
    return {beta, (beta - alpha) / beta, V(1) / (alpha - beta)};
  }
};

// Applies the reflection whose vector is 1 and then the rest of the column `v`.
template <class V>
GRAMIAN_INLINE void reflect(Matrix<V> v, V tau, Matrix<V> c) {
  const auto columns = [&]<int Count>(Index j) GRAMIAN_INLINE_LAMBDA {
    V w[Count];
    GRAMIAN_UNROLL
    for (int k = 0; k < Count; ++k) w[k] = c(0, j + k);
    for (Index i = 1; i < c.rows; ++i) {
      GRAMIAN_UNROLL
      for (int k = 0; k < Count; ++k) w[k] = mul_add(v(i, 0), c(i, j + k), w[k]);
    }
    GRAMIAN_UNROLL
    for (int k = 0; k < Count; ++k) c(0, j + k) -= w[k] *= tau;
    for (Index i = 1; i < c.rows; ++i) {
      const V entry = v(i, 0);
      GRAMIAN_UNROLL
      for (int k = 0; k < Count; ++k) c(i, j + k) = neg_mul_add(entry, w[k], c(i, j + k));
    }
  };
  Index j = 0;
  for (; j + 4 <= c.cols; j += 4) columns.template operator()<4>(j);
  if (c.cols & 2) columns.template operator()<2>(j);
  if (c.cols & 1) columns.template operator()<1>(c.cols - 1);
}

// Householder QR of the first `pivots` columns, stored as LAPACK does. Returns the lanes in which
// every column had a length that is safe to square.
template <class V>
GRAMIAN_INLINE MaskOf<V> factor_qr(Matrix<V> a, Index pivots, V* taus) {
  MaskOf<V> safe(true);
  for (Index j = 0; j < pivots; ++j) {
    taus[j] = V(0);
    if (j + 1 == a.rows) break;
    V squares(0);
    for (Index i = j + 1; i < a.rows; ++i) squares = mul_add(a(i, j), a(i, j), squares);
    const auto h = Reflection<V>::of(a(j, j), squares);
    safe = safe & lanes::is_safe(squares) & lanes::is_safe(lanes::abs(h.beta));
    a(j, j) = h.beta;
    taus[j] = h.tau;
    for (Index i = j + 1; i < a.rows; ++i) a(i, j) *= h.scale;
    reflect(a.corner(j).col(0), h.tau, a.corner(j).cols_from(1));
  }
  return safe;
}

template <class V>
GRAMIAN_INLINE void set_identity(Matrix<V> a) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) a(i, j) = V(ScalarOf<V>(i == j));
  }
}

template <class V>
GRAMIAN_INLINE void transpose(Matrix<V> a) {
  for (Index i = 1; i < a.rows; ++i) {
    for (Index j = 0; j < i; ++j) std::swap(a(i, j), a(j, i));
  }
}

template <class V>
GRAMIAN_INLINE void zero_above_diagonal(Matrix<V> a) {
  for (Index j = 1; j < a.cols; ++j) {
    for (Index i = 0; i < std::min(j, a.rows); ++i) a(i, j) = V(0);
  }
}

template <class V>
GRAMIAN_INLINE void form_q(Matrix<V> factors, Index pivots, const V* taus, Matrix<V> q) {
  set_identity(q);
  for (Index j = pivots - 1; j >= 0; --j) reflect(factors.corner(j).col(0), taus[j], q.corner(j));
}

}  // namespace gramian::unblocked
