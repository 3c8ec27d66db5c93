// A singular but consistent system has a small residual too, so the screen's probe is refined
// beside the user's columns, and all must converge.
#include "solve/mixed_precision.hpp"

#include "blas/rows.hpp"
#include "core/random.hpp"
#include "factor/lu.hpp"
#include "simd/lanes.hpp"
#include "solve/residual.hpp"

namespace gramian {
namespace {

constexpr Index kFewestRows = 600;
constexpr Index kRowsPerColumn = 120;  // each right-hand side costs some passes over A
constexpr int kMostSteps = 20;
constexpr double kLeastShrinkage = 3;
constexpr double kEps = kEpsilon<double>;

// The float32 factors of A with its rows scaled by powers of two. Scaling columns as well would
// change no pivot and no rounding, so a column is only checked for being near underflow.
class RoughInverse {
 public:
  explicit RoughInverse(AnyMatrix a)
      : norms(a.rows), scales_(a.rows), factors_(a.rows, a.rows), swaps_(a.rows) {
    const Index n = a.rows;
    visit_rows_in_parallel<double>(a, [&](Index i, const double* row) {
      const double factor = scales_[i] = unit_scale(norms[i] = sum_abs(row, n));
      float* const out = factors_.at(i, 0);
      for (Index j = 0; j < n; ++j) {
        // Subnormal numbers are slow on some processors, and refinement makes up for their loss.
        const auto x = float(row[j] * factor);
        out[j] = std::abs(x) < 0x1p-80f ? 0 : x;
      }
    });
    usable = lanes::all_safe<double>(norms) && factor_lu<float>(factors_, swaps_);
  }

  // X += A⁻¹R, roughly. Both are column-major, and R is destroyed.
  void correct(Matrix<double> x, Matrix<double> r) const {
    const ScratchMatrix<float> step(r.rows, r.cols);
    const Scratch<double> factors(r.cols);
    scale_rows(r, scales_.data());
    for (Index k = 0; k < r.cols; ++k) factors[k] = unit_scale(max_abs(r.at(0, k), r.rows));
    scale_cols(r, factors.data());
    copy<float>(r, step);
    LU<float>{factors_, swaps_}.solve(step);
    copy(step.view(), r);
    for (Index k = 0; k < r.cols; ++k) add_scaled(x.at(0, k), r.at(0, k), r.rows, 1 / factors[k]);
  }

  Scratch<double> norms;
  bool usable;

 private:
  Scratch<double> scales_;
  ScratchMatrix<float> factors_;
  Scratch<Index> swaps_;
};

}  // namespace

bool try_mixed_precision(AnyMatrix a, Matrix<double> b) {
  const Index n = a.rows, k = b.cols;
  if (n < kFewestRows || k * kRowsPerColumn > n || k >= 24) return false;
  const RoughInverse inverse(a);
  if (!inverse.usable) return false;

  const ScratchMatrix<double> sides(n, k + 1, Order::column_major),
      x(n, k + 1, Order::column_major), r(n, k + 1, Order::column_major);
  copy(b, sides.left(k));
  for (Index i = 0; i < n; ++i) sides(i, k) = probe_entry<double>(i) * inverse.norms[i];
  copy<double>(sides.view(), r);
  fill<double>(x, 0);

  double last_error = 1;
  for (int step = 0; step < kMostSteps; ++step) {
    inverse.correct(x, r);
    if (!(max_abs(x.at(0, k), n) < 1 / kEpsilon<float>)) return false;
    const double error = backward_error<double>(a, x, sides, r);
    const bool stalled = !(error * kLeastShrinkage < last_error);
    // In a row of few entries, the residual's own rounding can be all that is left.
    if (error <= (stalled ? 2.5 * kEps : kEps / 2)) {
      copy(x.left(k), b);
      return true;
    }
    if (stalled) return false;
    last_error = error;
  }
  return false;
}

}  // namespace gramian
