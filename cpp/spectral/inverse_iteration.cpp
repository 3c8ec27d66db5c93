#include "spectral/inverse_iteration.hpp"

#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/workspace.hpp"

namespace gramian {
namespace {

constexpr int kSteps = 3;

// LU of T - shift I with partial pivoting. It is singular by design, so no pivot is let below
// `least`.
class ShiftedLu {
 public:
  ShiftedLu(Values d, const double* e, double shift, double least) : rows_(std::ssize(d)) {
    const Index n = std::ssize(d);
    double pivot = d[0] - shift, next = e[0];
    for (Index i = 0; i < n; ++i) {
      const double below = e[i], diagonal = i + 1 < n ? d[i + 1] - shift : 0,
                   beyond = i + 1 < n ? e[i + 1] : 0;
      if (std::abs(pivot) < least) pivot = std::copysign(least, pivot);
      const bool swaps = std::abs(below) > std::abs(pivot);
      const Row& row = rows_[i] = swaps ? Row{1 / below, diagonal, beyond, pivot / below, true}
                                        : Row{1 / pivot, next, 0, below / pivot, false};
      pivot = swaps ? next - row.multiplier * diagonal : diagonal - row.multiplier * next;
      next = swaps ? -row.multiplier * beyond : beyond;
    }
  }

  void solve(double* x) const {
    const Index n = std::ssize(rows_);
    for (Index i = 0; i + 1 < n; ++i) {
      if (rows_[i].swaps) std::swap(x[i], x[i + 1]);
      x[i + 1] -= rows_[i].multiplier * x[i];
    }
    double near = 0, far = 0;
    for (Index i = n - 1; i >= 0; --i) {
      x[i] = (x[i] - rows_[i].second * far - rows_[i].first * near) * rows_[i].inverse_pivot;
      far = std::exchange(near, x[i]);
    }
  }

 private:
  struct Row {
    double inverse_pivot, first, second, multiplier;
    bool swaps;
  };
  Scratch<Row> rows_;
};

double residual(Values d, const double* e, double value, const double* x) {
  double squares = 0;
  for (Index i = 0, n = std::ssize(d); i < n; ++i) {
    const double r = (d[i] - value) * x[i] + (i > 0 ? e[i - 1] * x[i - 1] : 0) +
                     (i + 1 < n ? e[i] * x[i + 1] : 0);
    squares += r * r;
  }
  return std::sqrt(squares);
}

}  // namespace

bool find_by_inverse_iteration(Values d, const double* e, Values values, Matrix<double> vectors) {
  const Index n = std::ssize(d);
  const double rounding = kEpsilon<double> * (max_abs(d.data(), n) + 2 * max_abs(e, n));
  const Scratch<double> overlaps(vectors.rows);
  for (Index k = 0; k < vectors.rows; ++k, checkpoint()) {
    const ShiftedLu lu(d, e, values[k], rounding);
    double* const x = vectors.at(k, 0);
    for (Index i = 0; i < n; ++i) x[i] = probe_entry<double>(k * n + i);
    for (int step = 1; step <= kSteps; ++step) {
      lu.solve(x);
      // Twice at the end, since the first time may cancel nearly all of x.
      for (int pass = 0; k > 0 && pass < 1 + (step == kSteps); ++pass) {
        multiply(overlaps.column().top(k), vectors.top(k), column_view(x, n));
        subtract_product(column_view(x, n), vectors.top(k).transposed(), overlaps.column().top(k));
      }
      scale(x, n, 1 / norm(x, n));
    }
    if (!(residual(d, e, values[k], x) <= 16 * rounding)) return false;
  }
  return true;
}

}  // namespace gramian
