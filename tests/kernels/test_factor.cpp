// Factors are multiplied back together in plain loops.
#include <cmath>

#include "factor/cholesky.hpp"
#include "factor/lu.hpp"
#include "factor/pivoted_qr.hpp"
#include "factor/tall_qr.hpp"
#include "matrices.hpp"

namespace gramian::test {
namespace {

constexpr Index kLargestEdge = 150;

// Square, tall and wide.
template <Real T>
void for_each_shape(void (*check_shape)(Index m, Index n)) {
  for (const Index n : edge_sizes<T>(kLargestEdge)) {
    const Index other = any_edge_size<T>(kLargestEdge);
    for (const auto& [rows, cols] : {std::pair(n, n), std::pair(n, other), std::pair(other, n)}) {
      start_case({{"bytes", sizeof(T)}, {"m", rows}, {"n", cols}});
      check_shape(rows, cols);
    }
  }
}

template <Real T>
void check_lu(Index m, Index n) {
  const Index pivots = std::min(m, n);
  Plain a = random_matrix(m, n);
  const Index zero_column = random_below(3) == 0 ? random_below(pivots) : -1;
  for (Index i = 0; zero_column >= 0 && i < m; ++i) a(i, zero_column) = 0;
  const Operand<T> f(a);
  std::vector<Index> swaps(pivots);
  check(factor_lu(f.view(), swaps).bad_pivot == zero_column, "a zero pivot is reported");

  for (Index i = 0; i < pivots; ++i) {
    for (Index j = 0; j < n; ++j) std::swap(a(i, j), a(swaps[i], j));
  }
  const Plain l = Plain(f.left(pivots)).only(Part::lower).with_diagonal(1);
  check(l.largest() <= 1, "each pivot is the largest of its column");
  check(is_close<T>(l * Plain(f.top(pivots)).only(Part::upper), a, pivots), "PA = LU");
}

template <Real T>
void lu_factors() {
  for_each_shape<T>(check_lu<T>);
}

template <Real T>
void lu_solves() {
  for (const Index n : edge_sizes<T>(kLargestEdge)) {
    start_case({{"bytes", sizeof(T)}, {"n", n}});
    const Plain a = random_matrix(n, n), b = random_matrix(n, one_of({1, 2, 15}));
    const Operand<T> f(a), x(b), y(b), inverse(n, n, any_row_major());
    std::vector<Index> swaps(n);
    factor_lu(f.view(), swaps);
    const LU<T> lu{f.view(), swaps};
    lu.solve(x);
    lu.solve(y, Transpose::yes);
    lu.invert(inverse);
    check(is_close<T>(a * x, b, n, Plain(x).largest()), "AX = B");
    check(is_close<T>(a.transposed() * y, b, n, Plain(y).largest()), "AᵀX = B");
    check(is_close<T>(inverse * a, identity(n), n, Plain(inverse).largest()), "XA = I");
  }
}

template <Real T>
void cholesky_factors() {
  for (const Index n : edge_sizes<T>(260)) {
    start_case({{"bytes", sizeof(T)}, {"n", n}});
    Plain a = random_dominant(n);
    const Plain other_triangle = random_matrix(n, n);
    const Operand<T> f(a.only(Part::lower, other_triangle)), inverse(n, n, any_row_major());
    check(bool(factor_cholesky(f.view())), "every pivot is positive");
    const Plain l = Plain(f).only(Part::lower);
    check(Plain(f) == l.only(Part::lower, other_triangle), "the upper triangle stays");
    check(is_close<T>(l * l.transposed(), a, 8), "A = L Lᵀ");
    invert_cholesky<T>(f.view(), inverse);
    check(is_close<T>(inverse * a, identity(n), 8), "XA = I");

    const Index bad = random_below(n);
    a(bad, bad) = -1;
    check(factor_cholesky<T>(Operand<T>(a)).bad_pivot == bad, "a negative pivot is reported");
  }
}

template <Real T>
void check_q_and_r(const Plain& a, const Plain& q, const Plain& r) {
  check(r == r.only(Part::upper), "R is upper triangular");
  check(is_orthonormal<T>(q), "QᵀQ = I");
  check(is_close<T>(q * r, a, a.rows), "A = QR");
}

template <Real T>
void check_qr(Index m, Index n) {
  const Index pivots = std::min(m, n);
  const Plain a = random_matrix(m, n);
  const Operand<T> source(a), q(m, pivots), r(pivots, n), alone(pivots, n);
  factor_qr_explicitly<T>(source.view(), q, r);
  check_q_and_r<T>(a, q, r);
  if (m > 1) check(r(0, 0) * a(0, 0) < 0, "R has LAPACK's sign");
  reduce_rows<T>(source.view(), alone);
  check(is_close<T>(q * alone, a, m, std::sqrt(double(n))), "R is the same without Q");
}

template <Real T>
void qr_factors() {
  for_each_shape<T>(check_qr<T>);
  for (const Index m : {1023, 1024, 1025, 2047, 2048, 2049, 4500}) {
    const Index n = any_edge_size<T>(25);
    start_case({{"bytes", sizeof(T)}, {"m", m}, {"n", n}});
    check_qr<T>(m, n);
  }
}

template <Real T>
void check_pivoted_qr(Index m, Index n) {
  const Index pivots = std::min(m, n);
  const Plain a = random_matrix(m, n);
  const Operand<T> work(a, one_of({Layout::columns, Layout::padded_columns}));
  const Operand<T> q(m, pivots), r(pivots, n);
  std::vector<Index> order(n);
  factor_pivoted_qr<T>(work, r, Couplings<T>(pivots), order).form_q(q);
  Plain permutation(n, n);
  for (Index j = 0; j < n; ++j) permutation(order[j], j) = 1;
  check_q_and_r<T>(a * permutation, q, r);
  for (Index j = 1; j < pivots; ++j) {
    check(std::abs(r(j, j)) <= 1.01 * std::abs(r(j - 1, j - 1)), "R's diagonal shrinks");
  }
}

template <Real T>
void pivoted_qr_factors() {
  for_each_shape<T>(check_pivoted_qr<T>);
}

const Test tests[] = {
    {"factor: LU", {lu_factors<float>, lu_factors<double>}},
    {"factor: LU solves", {lu_solves<float>, lu_solves<double>}},
    {"factor: Cholesky", {cholesky_factors<float>, cholesky_factors<double>}},
    {"factor: QR", {qr_factors<float>, qr_factors<double>}},
    {"factor: pivoted QR", {pivoted_qr_factors<float>, pivoted_qr_factors<double>}},
};

}  // namespace
}  // namespace gramian::test
