// A decomposition is right if its vectors are orthonormal and it multiplies back to the matrix.
#include <cmath>

#include "core/workspace.hpp"
#include "matrices.hpp"
#include "spectral/divide.hpp"
#include "spectral/eigh.hpp"
#include "spectral/svd.hpp"
#include "spectral/two_stage.hpp"

namespace gramian::test {
namespace {

// All but the first make divide and conquer deflate, or choose another method.
enum class Kind { random, low_rank, clustered, graded, identity, zero };
constexpr Kind kKinds[] = {Kind::random, Kind::low_rank, Kind::clustered,
                           Kind::graded, Kind::identity, Kind::zero};

Plain matrix_of(Kind kind, Index m, Index n) {
  const Plain ones = Plain(m, n).with_diagonal(1);
  if (kind == Kind::zero) return Plain(m, n);
  if (kind == Kind::identity) return ones;
  if (kind == Kind::low_rank) return random_integers(m, 2) * random_integers(2, n);
  Plain a = random_matrix(m, n);
  for (Index i = 0; i < m; ++i) {
    for (Index j = 0; j < n; ++j) {
      if (kind == Kind::clustered) a(i, j) = ones(i, j) + 1e-6 * a(i, j);
      if (kind == Kind::graded) a(i, j) = std::ldexp(std::abs(a(i, j)), -int(i % 20 + j % 20));
    }
  }
  return a;
}

Plain as_column(std::vector<double>& values) {
  return column_view(values.data(), Index(values.size()));
}

template <Real T>
void check_eigh(Index n, Kind kind) {
  const Part part = one_of({Part::lower, Part::upper});
  start_case({{"bytes", sizeof(T)}, {"n", n}, {"kind", kind}, {"part", part}});
  const Plain half = matrix_of(kind, n, n), a = half + half.transposed();
  const Operand<T> source(a.only(part, kNaN<T>)), v(n, n);
  std::vector<double> values(n), alone(n);
  check(eigh<T>(source.view(), part, 0, values, v), "the triangle is finite");
  const Plain w = as_column(values);
  check(std::is_sorted(values.begin(), values.end()), "the values rise");
  check(is_orthonormal<T>(v), "VᵀV = I");
  check(is_close<T>(a * v, v * diagonal_matrix(w), n, w.largest()), "AV = VΛ");
  eigh<T>(source.view(), part, 0, alone, {});
  check(is_close<T>(as_column(alone), w, n, w.largest()), "the values are the same without V");

  const Index first = random_below(n), count = 1 + random_below(n - first);
  const Operand<T> some(n, count);
  alone.resize(count);
  eigh<T>(source.view(), part, first, alone, some);
  const Plain expected = diagonal_matrix(column_view(&values[first], count));
  check(is_orthonormal<T>(some) && is_close<T>(a * some, some * expected, n, w.largest()),
        "a subset has the vectors of its values");
}

template <Real T>
void eigenproblems() {
  for (const Index n : edge_sizes<T>(70)) {
    for (const Kind kind : kKinds) check_eigh<T>(n, kind);
  }
  check_eigh<T>(270, Kind::random);  // shared among threads
}

template <Real T>
void check_svd(Index m, Index n, Kind kind) {
  const Index count = std::min(m, n), most = std::max(m, n);
  const bool full = most < 100 && random_below(2);
  start_case({{"bytes", sizeof(T)}, {"m", m}, {"n", n}, {"kind", kind}, {"full", full}});
  const Plain a = matrix_of(kind, m, n);
  const auto unit_stride = [] { return one_of({any_row_major(), Layout::columns}); };
  const Operand<T> source(a), u(m, full ? m : count, unit_stride()),
      v(n, full ? n : count, unit_stride());
  std::vector<double> values(count), alone(count);
  check(svd<T>(source.view(), u, values.data(), v), "the matrix is finite");
  const Plain s = as_column(values);
  check(std::is_sorted(values.rbegin(), values.rend()) && values.back() >= 0, "the values fall");
  check(is_orthonormal<T>(u) && is_orthonormal<T>(v), "UᵀU = VᵀV = I");
  check(is_close<T>(u.left(count) * diagonal_matrix(s) * v.left(count).transposed(), a, most,
                    s.largest()),
        "A = U S Vᵀ");
  svd<T>(source.view(), {}, alone.data(), {});
  check(is_close<T>(as_column(alone), s, most, s.largest()), "the values are the same alone");
}

template <Real T>
void singular_value_decompositions() {
  for (const Index n : edge_sizes<T>(70)) {
    for (const Kind kind : kKinds) check_svd<T>(one_of({n, any_edge_size<T>(70)}), n, kind);
  }
  check_svd<T>(290, 260, Kind::random);  // shared among threads
  check_svd<T>(2100, 19, Kind::random);  // reduced in blocks first
}

// Only large matrices take these reductions, so they are called directly.
template <Real T>
void reductions_by_band() {
  for (const Index n : {65, 96, 97, 150}) {
    start_case({{"bytes", sizeof(T)}, {"n", n}});
    std::vector<double> d(n), e(n), expected(n), found(n);
    const auto band = [&] {
      Plain b = diagonal_matrix(as_column(d));
      for (Index i = 1; i < n; ++i) b(i - 1, i) = e[i - 1];
      return b;
    };
    const Plain a = random_matrix(n, n), tall = random_matrix(n + random_below(20), n);

    tridiagonalize_by_band<T>(Operand<T>(a, any_row_major()), d.data(), e.data());
    eigh<double>(Operand<double>(a).view(), Part::upper, 0, expected, {});
    eigh<double>(Operand<double>(band()).view(), Part::upper, 0, found, {});
    check(is_close<T>(as_column(found), as_column(expected), n), "the eigenvalues are kept");

    bidiagonalize_by_band<T>(Operand<T>(tall, any_row_major()), d.data(), e.data());
    singular_values(Operand<double>(tall).view(), expected.data());
    singular_values(Operand<double>(band()).view(), found.data());
    check(is_close<T>(as_column(found), as_column(expected), n), "the singular values are kept");
  }
}

// With no patience the QR algorithm fails on every block, and with a little on only some.
template <Real T>
void failed_leaves() {
  for (const Index n : {1, 2, 3, 4, 7, 16, 33, 70}) {
    for (const Index patience : {0, 2}) {
      start_case({{"bytes", sizeof(T)}, {"n", n}, {"patience", patience}});
      std::vector<double> d(n), e(n);
      Plain upper(n, n), symmetric(n, n);
      for (Index i = 0; i < n; ++i) {
        upper(i, i) = symmetric(i, i) = d[i] = random_entry();
        if (i + 1 < n)
          upper(i, i + 1) = symmetric(i, i + 1) = symmetric(i + 1, i) = e[i] = random_entry();
      }
      const ScratchMatrix<T> left(n, n), right(n, n), left_spare(n, n), right_spare(n, n);
      const bool is_graded = one_of({false, true});

      std::vector<double> values = d;
      tridiagonal_eigenvectors<T>(values, e.data(), {right, right_spare}, {0, n}, is_graded,
                                  patience);
      const Plain q = right.transposed();
      check(is_orthonormal<T>(q), "VᵀV = I");
      check(is_close<T>(symmetric * q, q * diagonal_matrix(as_column(values)), n, 1), "AV = VΛ");

      values = d;
      bidiagonal_singular_vectors<T>(values, e.data(), {left, left_spare}, {right, right_spare},
                                     is_graded, patience);
      const Plain u = left.transposed(), v = right.transposed();
      check(is_orthonormal<T>(u) && is_orthonormal<T>(v), "UᵀU = VᵀV = I");
      check(is_close<T>(upper * v, u * diagonal_matrix(as_column(values)), n, 1), "AV = UΣ");
    }
  }
}

const Test tests[] = {
    {"spectral: failed leaves", {failed_leaves<float>, failed_leaves<double>}},
    {"spectral: two-stage reductions", {reductions_by_band<float>, reductions_by_band<double>}},
    {"spectral: eigh", {eigenproblems<float>, eigenproblems<double>}},
    {"spectral: svd",
     {singular_value_decompositions<float>, singular_value_decompositions<double>}},
};

}  // namespace
}  // namespace gramian::test
