// Corrected seminormal equations: x += R⁻¹R⁻ᵀ Aᵀ(b - Ax). With the residual and its product with
// Aᵀ both carried in double-double, a step shrinks the error by about the condition number times
// eps, however large the residual. It needs no Q, and reads A once.
#include "solve/refinement.hpp"

#include "blas/copy.hpp"
#include "blas/trsm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "factor/padded_columns.hpp"
#include "simd/double_double.hpp"
#include "simd/lanes.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
using Sum = DoubleDouble<double>;
constexpr Index kLaneCount = kLanes<double>;
constexpr Index kChains = 4;  // sums in flight, each of which waits on its own additions
constexpr Index kBlockRows = 256;
constexpr double kFreeEntries = 4096, kCheapEntries = 1e7;

// Columns are scaled by powers of two as they are read, so that no product leaves the range.
struct Scaled {
  ConstMatrix<double> columns;
  const double* factors;

  GRAMIAN_INLINE V at(Index i, Index j) const { return load(columns.at(i, j)) * factors[j]; }
};

// Adds Aᵀ(b - Ax) over one block of rows to `gradient`, which keeps its lanes apart.
void add_gradient(Scaled a, Scaled b, ConstMatrix<double> x, DoubleDouble<V>* gradient) {
  for (Index i = 0; i < a.columns.rows; i += kChains * kLaneCount) {
    with_constant<kChains>((a.columns.rows - i) / kLaneCount, [&]<int Count>() {
      DoubleDouble<V> r[Count];
      GRAMIAN_UNROLL
      for (Index k = 0; k < Count; ++k) r[k].high = b.at(i + k * kLaneCount, 0);
      for (Index j = 0; j < x.rows; ++j) {
        GRAMIAN_UNROLL
        for (Index k = 0; k < Count; ++k)
          r[k].add_product(a.at(i + k * kLaneCount, j), V(-x(j, 0)));
      }
      GRAMIAN_UNROLL
      for (Index k = 0; k < Count; ++k) r[k] = r[k].normalized();
      for (Index j = 0; j < x.rows; ++j) {
        DoubleDouble<V> sum = gradient[j];
        GRAMIAN_UNROLL
        for (Index k = 0; k < Count; ++k) sum.add_product(a.at(i + k * kLaneCount, j), r[k]);
        gradient[j] = sum;
      }
    });
  }
}

// Aᵀ(B - AX), of the scaled problem.
void compute_gradient(const RowSource<double>& a, const RowSource<double>& b,
                      const double* a_factors, const double* b_factors, ConstMatrix<double> x,
                      Matrix<double> gradient) {
  const Index n = x.rows, size = x.size();
  const Index most = std::clamp<Index>((1 << 19) / size, 1, 32);
  const Index step = round_up(ceil_div(a.rows, most), 4 * kBlockRows);
  const Scratch<Sum> parts(ceil_div(a.rows, step) * size);
  parallel_ranges(a.rows, step, 40.0 * double(a.rows) * double(size), [&](Index begin, Index end) {
    const Scratch<DoubleDouble<V>> sums(size, {});
    for (Index i = begin; i < end; i += kBlockRows) {
      const Index last = std::min(i + kBlockRows, end);
      const PaddedColumns<double> a_block(a, i, last - i), b_block(b, i, last - i);
      for (Index k = 0; k < x.cols; ++k) {
        add_gradient({a_block, a_factors}, {b_block.col(k), b_factors + k}, x.col(k), &sums[k * n]);
      }
      if (last < end) checkpoint();
    }
    for (Index j = 0; j < size; ++j) {
      const auto high = lanes::unpack(sums[j].high), low = lanes::unpack(sums[j].low);
      Sum& part = parts[begin / step * size + j] = {};
      for (Index lane = 0; lane < kLaneCount; ++lane) part.add(high[lane], low[lane]);
    }
  });
  for (Index j = 0; j < size; ++j) {
    for (Index other = j + size; other < std::ssize(parts); other += size) {
      parts[j].add(parts[other].high, parts[other].low);
    }
    gradient(j % n, j / n) = parts[j].rounded();
  }
}

int steps_needed(const RowSource<double>& a, Index right_hand_sides, double condition) {
  const double entries = double(a.rows) * double(a.cols) * double(right_hand_sides);
  if (condition < kWellConditioned && entries > kFreeEntries) return 0;
  // A step costs each right-hand side about as much as ten more columns cost the factorization.
  if (right_hand_sides > std::max<Index>(16, a.cols / 8) && entries > kCheapEntries) return 0;
  return condition < 1e4    ? 1
         : condition < 1e8  ? 2
         : condition < 1e11 ? 3
         : condition < 1e14 ? 5
                            : 0;
}

}  // namespace

void refine_least_squares(const RowSource<double>& a, const RowSource<double>& b,
                          ConstMatrix<double> r, double condition, Matrix<double> x) {
  const int steps = steps_needed(a, b.cols, condition);
  if (steps == 0 || x.empty()) return;

  const Index n = x.rows;
  const Scratch<double> a_factors(n, 0), b_factors(x.cols);
  for (Index i = 0; i < n; ++i) {
    for (Index j = i; j < n; ++j) a_factors[j] = std::max(a_factors[j], std::abs(r.at(i, 0)[j]));
  }
  for (double& factor : a_factors) factor = unit_scale(factor);

  const ScratchMatrix<double> y(n, x.cols, Order::column_major),
      step(n, x.cols, Order::column_major);
  for (Index k = 0; k < x.cols; ++k) {
    for (Index j = 0; j < n; ++j) y(j, k) = x(j, k) / a_factors[j];
    b_factors[k] = unit_scale(max_abs(y.at(0, k), n));
    scale(y.at(0, k), n, b_factors[k]);
  }
  const auto unscale_step = [&] {
    for (Index k = 0; k < x.cols; ++k) {
      for (Index j = 0; j < n; ++j) step(j, k) /= a_factors[j];
    }
  };
  for (int i = 0; i < steps; ++i) {
    compute_gradient(a, b, a_factors.data(), b_factors.data(), y, step);
    unscale_step();
    solve(upper(r).transposed(), step.view());
    solve(upper(r), step.view());
    unscale_step();
    for (Index k = 0; k < x.cols; ++k) {
      if (all_finite(step.at(0, k), n)) add_scaled(y.at(0, k), step.at(0, k), n, 1.0);
    }
  }
  for (Index k = 0; k < x.cols; ++k) {
    for (Index j = 0; j < n; ++j) x(j, k) = y(j, k) / b_factors[k] * a_factors[j];
  }
}

}  // namespace gramian
