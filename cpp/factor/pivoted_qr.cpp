// Choosing a pivot needs only the current row of R, so the rest of the update waits until the end
// of a panel: meanwhile the matrix is A - V Fᵀ (Quintana-Ortí, Sun and Bischof).
#include "factor/pivoted_qr.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "core/cancellation.hpp"
#include "factor/reflection.hpp"
#include "simd/tuning.hpp"

namespace gramian {
namespace {

// The lengths of what is left of the columns, kept up by Pythagoras.
template <Real T>
class ColumnLengths {
 public:
  explicit ColumnLengths(Index n) : current_(n, 0), measured_(n, 1) {}

  Index longest(Index from) const {
    return from + argmax_abs(&current_[from], std::ssize(current_) - from);
  }
  void move(Index from, Index to) {
    current_[to] = current_[from];
    measured_[to] = measured_[from];
  }
  // Returns false if cancellation has left some length too few digits.
  bool remove_row(const T* row, Index from) {
    using V = Vec<T>;
    MaskOf<V> stale(false);
    for_each_vector<T>(from, std::ssize(current_), [&](Index j, auto lanes) {
      const V length = lanes.load(&current_[j]);
      const V share = lanes.load(row + j) / xsimd::max(length, V(std::numeric_limits<T>::min()));
      const V rest = length * sqrt(xsimd::max((T{1} - share) * (T{1} + share), V(0)));
      lanes.store(&current_[j], rest);
      stale = stale | is_stale(rest, lanes.load(&measured_[j]));
    });
    return xsimd::none(stale);
  }
  void measure_stale(Matrix<T> a, Index corner) {
    for (Index j = corner; j < a.cols; ++j) {
      if (is_stale(current_[j], measured_[j]))
        current_[j] = measured_[j] = norm(a.at(corner, j), a.rows - corner);
    }
  }

 private:
  template <class V>
  static MaskOf<V> is_stale(V current, V measured) {
    return current < measured * std::sqrt(std::sqrt(kEpsilon<T>));
  }

  Scratch<T> current_, measured_;
};

}  // namespace

template <Real T>
Reflectors<T> factor_pivoted_qr(Matrix<T> a, Matrix<T> r, Matrix<T> couplings,
                                std::span<Index> order) {
  const Index m = a.rows, n = a.cols, pivots = r.rows;
  const ScratchMatrix<T> f(n, tuning::pivoted_qr_panel_width(m, n), Order::column_major);
  const Scratch<T> taus(pivots), overlaps(f.cols), row(n);
  ColumnLengths<T> lengths(n);
  std::iota(order.begin(), order.end(), 0);

  for (Index begin = 0, j = 0; begin < pivots; begin = j, checkpoint()) {
    lengths.measure_stale(a, begin);
    for (bool fresh = true; fresh && j < std::min(pivots, begin + f.cols); ++j) {
      const Index done = j - begin, pivot = lengths.longest(j);
      swap_entries(a.at(0, j), a.at(0, pivot), m);
      for (Index k = 0; k < done; ++k) std::swap(f(j, k), f(pivot, k));
      std::swap(order[j], order[pivot]);
      lengths.move(j, pivot);

      const Matrix<T> earlier = a.block(j, begin, m - j, done), v = a.corner(j).col(0);
      subtract_product(v, earlier, f.block(j, 0, 1, done).transposed());
      const auto h = make_reflection(v.data, v.rows);
      taus[j] = h.tau;
      r(j, j) = h.beta;

      const Matrix<T> later = f.rows_from(j + 1), next = later.col(done);
      multiply(next, a.corner(j).cols_from(1).transposed(), v);
      multiply(overlaps.column().top(done), earlier.transposed(), v);
      subtract_product(next, later.left(done), overlaps.column().top(done));
      scale(next.data, next.rows, h.tau);

      // Row j of R stays in `a` for now, so that later swaps move it with its column.
      const Matrix<T> in_place = a.row(j).cols_from(j + 1).transposed();
      const Matrix<T> contiguous = row.column().rows_from(j + 1);
      copy(in_place, contiguous);
      subtract_product(contiguous, later.left(done + 1),
                       a.block(j, begin, 1, done + 1).transposed());
      copy(contiguous, in_place);
      fresh = lengths.remove_row(row.data(), j + 1);
    }
    subtract_product(a.corner(j), a.block(j, begin, m - j, j - begin),
                     f.rows_from(j).left(j - begin).transposed());
  }

  copy(r.diagonal(), a.diagonal());
  copy(a.top(pivots), r, Part::upper);
  keep_only(a.left(pivots), Part::lower);
  fill(a.diagonal(), 1);
  return couple(a.left(pivots), taus.data(), couplings);
}

template Reflectors<float> factor_pivoted_qr(Matrix<float>, Matrix<float>, Matrix<float>,
                                             std::span<Index>);
template Reflectors<double> factor_pivoted_qr(Matrix<double>, Matrix<double>, Matrix<double>,
                                              std::span<Index>);

}  // namespace gramian
