// Small matrices, one per lane: each is right, has the bits that it has alone, and is handed back
// if it is not finite, without harm to its neighbours.
#include <cmath>

#include "batch/batch.hpp"
#include "matrices.hpp"

namespace gramian::test {
namespace {

// The matrices of a stack, one below the other.
template <Real T>
struct Pile {
  Pile(Index count, Index rows, Index cols)
      : entries(count * rows, cols, one_of({Layout::rows, any_layout()})),
        axis{count, rows * entries.row_stride},
        stack{entries.top(rows), {&axis, 1}} {}

  void set(Index k, const Plain& a) {
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j < a.cols; ++j) stack[k].template as<T>()(i, j) = T(a(i, j));
    }
  }
  Plain operator[](Index k) const { return stack[k]; }

  Operand<T> entries;
  Stack::Axis axis;
  Stack stack;
};

// Two full groups of the widest vector and a part of a third, or a few.
Index any_count() { return one_of({2, 5, 35}); }

// Runs `kernel` on the stack `a`, of which it spoils one matrix, and then on each matrix alone.
template <Real T>
void check_lanes(Pile<T>& a, const Pile<T>& result, FunctionRef<void(batch::Share)> kernel,
                 FunctionRef<void(Index)> check_matrix) {
  const Index count = a.axis.size, spoilt = random_below(count);
  a.set(spoilt, a[spoilt].with_diagonal(kNaN<T>));
  const auto handed_back = [&](Index begin, Index end) {
    std::vector<Index> redone;
    kernel({begin, end, [&](Index k) { redone.push_back(k); }});
    return redone;
  };
  const std::vector<Index> redone = handed_back(0, count);
  const auto was_redone = [&](Index k) { return std::count(redone.begin(), redone.end(), k); };
  check(was_redone(spoilt) == 1, "the matrix with NaN is handed back");
  // An iteration of fixed length now and then fails to settle.
  check(std::ssize(redone) <= 1 + count / 16, "hardly any other is handed back");
  for (Index k = 0; k < count; ++k) {
    const Plain stacked = result[k];
    if (!was_redone(k)) check_matrix(k);
    check(std::ssize(handed_back(k, k + 1)) == was_redone(k), "a matrix has the same fate alone");
    if (!was_redone(k)) check(result[k] == stacked, "a matrix has the same bits alone");
  }
}

// Well conditioned, with rows in an order that needs pivots.
Plain random_shuffled(Index n) {
  Plain a = random_dominant(n);
  for (Index i = 1; i < n; ++i) {
    const Index other = random_below(i + 1);
    for (Index j = 0; j < n; ++j) std::swap(a(i, j), a(other, j));
  }
  return a;
}

template <Real T>
void solves() {
  for (const Index n : edge_sizes<T>(batch::kMostRows)) {
    const Index count = any_count(), sides = any_edge_size<T>(batch::kMostRows);
    start_case({{"bytes", sizeof(T)}, {"n", n}, {"sides", sides}, {"count", count}});
    Pile<T> a(count, n, n), b(count, n, sides), x(count, n, sides), inverse(count, n, n);
    for (Index k = 0; k < count; ++k)
      a.set(k, random_shuffled(n)), b.set(k, random_matrix(n, sides));
    check_lanes(
        a, x, [&](batch::Share share) { batch::solve<T>(a.stack, &b.stack, x.stack, share); },
        [&](Index k) { check(is_close<T>(a[k] * x[k], b[k], n), "AX = B"); });
    for (Index k = 0; k < count; ++k) a.set(k, random_shuffled(n));
    check_lanes(
        a, inverse,
        [&](batch::Share share) { batch::solve<T>(a.stack, nullptr, inverse.stack, share); },
        [&](Index k) { check(is_close<T>(inverse[k] * a[k], identity(n), n), "XA = I"); });
  }
}

template <Real T>
void determinants() {
  for (const Index n : edge_sizes<T>(batch::kMostRows)) {
    const Index count = any_count();
    start_case({{"bytes", sizeof(T)}, {"n", n}, {"count", count}});
    Pile<T> a(count, n, n), result(count, 1, 1);
    std::vector<double> expected(count, 1);
    for (Index k = 0; k < count; ++k) {
      const Plain u = random_dominant(n).only(Part::upper);
      Plain product = u.transposed().with_diagonal(1) * u;
      for (Index i = 0; i < n; ++i) expected[k] *= u(i, i);
      const Index other = random_below(n);
      for (Index j = 0; j < n; ++j) std::swap(product(0, j), product(other, j));
      if (other != 0) expected[k] = -expected[k];
      a.set(k, product);
    }
    const auto kernel = [&](batch::Share share) {
      std::vector<T> values(share.end - share.begin);
      batch::determinant(a.stack, values.data(), share);
      for (Index k = share.begin; const T value : values) result.entries(k++, 0) = value;
    };
    check_lanes(a, result, kernel, [&](Index k) {
      check(std::abs(result[k](0, 0) / expected[k] - 1) <= 8 * double(n) * kEpsilon<T>, "det");
    });
  }
}

template <Real T>
void cholesky_factors() {
  for (const Index n : edge_sizes<T>(batch::kMostRows)) {
    const Index count = any_count();
    const Part part = one_of({Part::lower, Part::upper});
    start_case({{"bytes", sizeof(T)}, {"n", n}, {"part", part}, {"count", count}});
    Pile<T> a(count, n, n), f(count, n, n);
    for (Index k = 0; k < count; ++k) a.set(k, random_dominant(n));
    check_lanes(
        a, f, [&](batch::Share share) { batch::cholesky<T>(a.stack, part, f.stack, share); },
        [&](Index k) {
          const Plain l = part == Part::lower ? f[k] : f[k].transposed();
          check(l == l.only(Part::lower), "L is lower triangular");
          check(is_close<T>(l * l.transposed(), a[k], n), "A = L Lᵀ");
        });
  }
}

template <Real T>
void qr_factors() {
  for (const Index n : edge_sizes<T>(batch::kMostRows)) {
    const Index count = any_count(), m = 1 + any_edge_size<T>(batch::kMostRows - 1);
    start_case({{"bytes", sizeof(T)}, {"m", m}, {"n", n}, {"count", count}});
    Pile<T> a(count, m, n), q(count, m, std::min(m, n)), r(count, std::min(m, n), n);
    for (Index k = 0; k < count; ++k) a.set(k, random_matrix(m, n));
    check_lanes(
        a, q, [&](batch::Share share) { batch::qr<T>(a.stack, q.stack, r.stack, share); },
        [&](Index k) {
          check(r[k] == r[k].only(Part::upper), "R is upper triangular");
          check(is_orthonormal<T>(q[k]) && is_close<T>(q[k] * r[k], a[k], m), "A = QR");
        });
  }
}

void least_squares() {
  for (const Index n : edge_sizes<double>(batch::kMostRows)) {
    const Index count = any_count(), sides = any_edge_size<double>(16);
    const Index m = one_of({n + 8, batch::kMostTallRows});
    start_case({{"m", m}, {"n", n}, {"sides", sides}, {"count", count}});
    Pile<double> a(count, m, n), b(count, m, sides), x(count, n, sides);
    const Pile<double> squares(count, sides, 1), values(count, n, 1);
    for (Index k = 0; k < count; ++k)
      a.set(k, random_matrix(m, n)), b.set(k, random_matrix(m, sides));
    const auto kernel = [&](batch::Share share) {
      batch::least_squares(a.stack, b.stack, x.stack, squares.stack, values.stack, share);
    };
    check_lanes(a, x, kernel, [&](Index k) {
      const Plain at = a[k].transposed();
      check(is_close<double>(at * (a[k] * x[k]), at * b[k], m, double(n)), "AᵀAX = AᵀB");
    });
  }
}

void eigenproblems() {
  for (Index n = 1; n <= batch::kMostJacobiRows; ++n) {
    const Index count = any_count();
    const Part part = one_of({Part::lower, Part::upper});
    start_case({{"n", n}, {"part", part}, {"count", count}});
    Pile<double> a(count, n, n), w(count, n, 1), v(count, n, n);
    for (Index k = 0; k < count; ++k) {
      const Plain half = random_matrix(n, n);
      a.set(k, half + half.transposed());
    }
    check_lanes(
        a, v, [&](batch::Share share) { batch::eigh(a.stack, part, w.stack, v.stack, share); },
        [&](Index k) {
          check(is_orthonormal<double>(v[k]), "VᵀV = I");
          check(is_close<double>(a[k] * v[k], v[k] * diagonal_matrix(w[k]), n, 2), "AV = VΛ");
        });
  }
}

void singular_value_decompositions() {
  for (Index n = 1; n <= batch::kMostJacobiRows; ++n) {
    const Index count = any_count(), m = 1 + random_below(batch::kMostJacobiRows);
    const Index rank = std::min(m, n);
    start_case({{"m", m}, {"n", n}, {"count", count}});
    Pile<double> a(count, m, n), u(count, m, rank), s(count, rank, 1), vt(count, rank, n);
    for (Index k = 0; k < count; ++k) a.set(k, random_matrix(m, n));
    check_lanes(
        a, u, [&](batch::Share share) { batch::svd(a.stack, u.stack, s.stack, vt.stack, share); },
        [&](Index k) {
          check(is_orthonormal<double>(u[k]) && is_orthonormal<double>(vt[k].transposed()),
                "UᵀU = VᵀV = I");
          check(is_close<double>(u[k] * diagonal_matrix(s[k]) * vt[k], a[k], m + n), "A = U S Vᵀ");
        });
  }
}

const Test tests[] = {
    {"batch: solve and inverse", {solves<float>, solves<double>}},
    {"batch: determinant", {determinants<float>, determinants<double>}},
    {"batch: Cholesky", {cholesky_factors<float>, cholesky_factors<double>}},
    {"batch: QR", {qr_factors<float>, qr_factors<double>}},
    {"batch: least squares", {least_squares}},
    {"batch: eigh", {eigenproblems}},
    {"batch: svd", {singular_value_decompositions}},
};

}  // namespace
}  // namespace gramian::test
