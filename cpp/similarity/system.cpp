// K stays in the upper triangle while the lower one takes a Cholesky factor: first in float32, with
// the solution refined against K, and failing that in float64. An indefinite matrix goes on to LU.
#include "similarity/system.hpp"

#include <stdexcept>

#include "blas/rows.hpp"
#include "data/samples.hpp"
#include "factor/cholesky.hpp"
#include "factor/lu.hpp"

namespace gramian {
namespace {

constexpr Index kRowsPerRefinedTarget = 400;  // with fewer, refining costs what float32 saves
constexpr double kRefinableCondition = 2e6;
constexpr double kPredictionNoise = 1e-3;  // the most that rounding may add, beside the targets

// A = K + diag(ridge), with its diagonal held apart.
struct System {
  Matrix<double> k;
  Vector diagonal;
  double largest;  // of K's entries

  // Fills the lower triangle of `l` with `factor` A. Adding a trace to each entry keeps those of a
  // narrow kernel from decaying into subnormal numbers, which are slow.
  template <Real T>
  void copy_lower(Matrix<T> l, double factor) const {
    constexpr Index kSide = 64;
    const double trace = largest * factor * (sizeof(T) == 4 ? 0x1p-40 : 0x1p-200);
    const double work = kWorkPerEntry * double(k.size());
    parallel_ranges(k.rows, kSide, work, [&](Index top, Index bottom) {
      const ScratchMatrix<double> block(bottom - top, kSide);
      for (Index left = 0; left <= top; left += kSide) {
        const Index width = std::min(kSide, bottom - left);
        copy(k.block(left, top, width, block.rows).transposed(), block.left(width));
        for (Index i = top; i < bottom; ++i) {
          const double* const from = block.at(i - top, 0);
          T* const to = l.at(i, left);
          for (Index j = 0; j < std::min(width, i - left); ++j) to[j] = T(from[j] * factor + trace);
          if (left == top) l(i, i) = T(diagonal[i] * factor + trace);
        }
      }
    });
  }

  // r = b - A x, for contiguous columns, in one pass over the triangle.
  void find_residual(const double* b, const double* x, double* r) const {
    const Index n = k.rows, parts = segment_count(kWorkPerEntry * double(k.size()) / 4, n);
    const ScratchMatrix<double> sums(parts, n);
    run_on_pool(parts, [&](Index part) {
      double* const sum = sums.at(part, 0);
      std::fill_n(sum, n, 0.0);
      const auto edge = [&](Index p) {
        return n - Index(double(n) * std::sqrt(1 - double(p) / double(parts)));
      };
      for (Index i = edge(part); i < edge(part + 1); ++i) {
        const double *const row = k.at(i, i) + 1, *const others = x + i + 1;
        const Vec<double> own(x[i]);
        double* const later = sum + i + 1;
        sum[i] += fold_sum<double>(n - i - 1, [&](Vec<double> total, Index j, auto lanes) {
          const Vec<double> entries = lanes.load(row + j);
          lanes.store(later + j, mul_add(entries, own, lanes.load(later + j)));
          return mul_add(entries, lanes.load(others + j), total);
        });
      }
    });
    for (Index i = 0; i < n; ++i) r[i] = b[i] - diagonal[i] * x[i];
    for (Index part = 0; part < parts; ++part) add_scaled(r, sums.at(part, 0), n, -1.0);
  }

  // Whether K x can be summed without its rounding coming near the size of the targets. The
  // diagonal of a definite matrix bounds each column, so an outlier does not count against all.
  bool is_sound(ConstMatrix<double> b, ConstMatrix<double> x, bool is_definite) const {
    Vector terms(x.rows);
    for (Index c = 0; c < b.cols; ++c) {
      for (Index i = 0; i < x.rows; ++i)
        terms[i] = x(i, c) * (is_definite ? std::sqrt(std::min(diagonal[i] / largest, 1.0)) : 1);
      const double noise = kEpsilon<double> * largest * norm(terms.data(), x.rows);
      if (!(noise <= kPredictionNoise * max_abs(b.at(0, c), b.rows))) return false;
    }
    return true;
  }
};

double largest_entry(ConstMatrix<double> k) {
  Vector rows(k.rows);
  parallel_rows(k.rows, k.cols / 2 + 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      if (!all_finite(k.at(i, i), k.cols - i))
        throw std::invalid_argument("The kernel overflowed. Scale X, or lower gamma or degree.");
      rows[i] = max_abs(k.at(i, i), k.cols - i);
    }
  });
  return std::ranges::max(rows);
}

// Solves for one column, given the float32 factor of `factor` A. False if that does not converge.
bool refine(const System& a, ConstMatrix<float> l, double factor, const double* b, double* x) {
  const Index n = l.rows;
  const Scratch<double> r(n);
  const Scratch<float> step(n);
  std::fill_n(x, n, 0.0);
  std::copy_n(b, n, r.data());
  for (double last = 0;; a.find_residual(b, x, r.data())) {
    const double unit = unit_scale(max_abs(r.data(), n)) * 0x1p40, back = factor / unit;
    for (Index i = 0; i < n; ++i) step[i] = float(r[i] * unit);
    solve_cholesky(l, step.column());
    for (Index i = 0; i < n; ++i) x[i] += step[i] * back;
    const double change = norm(step.data(), n) * back, size = norm(x, n);
    if (change == 0 || !std::isfinite(change)) return sum_abs(r.data(), n) == 0;
    if (last > 0 && change / last * change <= 1e-13 * size) return true;
    if (last > 0 && change > last / 4) return change <= 1e-10 * size;
    last = change;
  }
}

bool solve_refined(const System& a, Values ridge, ConstMatrix<double> b, Matrix<double> x) {
  const Index n = a.k.rows;
  const auto [least, most] = std::ranges::minmax(ridge);
  if (b.cols * kRowsPerRefinedTarget > n || most > kRefinableCondition * a.largest ||
      double(n) * a.largest >= kRefinableCondition * least)
    return false;
  const Matrix<float> l{reinterpret_cast<float*>(a.k.data), n, n, 2 * a.k.row_stride, 1};
  const double factor = unit_scale(a.largest + most) * 0x1p60;
  a.copy_lower(l, factor);
  if (!factor_cholesky(l)) return false;
  for (Index c = 0; c < b.cols; ++c) {
    if (!refine(a, l, factor, b.at(0, c), x.at(0, c))) return false;
  }
  return true;
}

bool solve_definite(const System& a, ConstMatrix<double> b, Matrix<double> x) {
  a.copy_lower(a.k, 1);
  if (!factor_cholesky(a.k)) return false;
  return copy(b, x), solve_cholesky<double>(a.k, x), true;
}

bool solve_indefinite(const System& a, ConstMatrix<double> b, Matrix<double> x) {
  const Scratch<Index> swaps(a.k.rows);
  a.copy_lower(a.k, 1);
  if (!factor_lu(a.k, swaps)) return false;
  return copy(b, x), LU<double>{a.k, swaps}.solve(x), true;
}

}  // namespace

bool solve_kernel_system(Matrix<double> k, Values ridge, Matrix<double> b) {
  System a{k, Vector(k.rows), largest_entry(k)};
  for (Index i = 0; i < k.rows; ++i) a.diagonal[i] = k(i, i) + ridge[i];
  const ScratchMatrix<double> targets(b.rows, b.cols, Order::column_major),
      x(b.rows, b.cols, Order::column_major);
  copy<double>(b, targets);
  const bool is_definite = solve_refined(a, ridge, targets, x) || solve_definite(a, targets, x);
  if (!is_definite && !solve_indefinite(a, targets, x)) return false;
  copy(x.view(), b);
  return a.is_sound(targets, x, is_definite);
}

}  // namespace gramian
