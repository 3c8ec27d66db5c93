#include "spectral/two_stage.hpp"

#include "blas/rows.hpp"
#include "blas/trsm.hpp"
#include "core/cancellation.hpp"
#include "factor/qr.hpp"
#include "spectral/bulge_chase.hpp"

namespace gramian {
namespace {

constexpr Index kBlock = 96;  // rows to a task

// Replaces a panel by its R. Its reflections are I - V G⁻¹ Vᵀ.
template <Real T>
struct Panel {
  explicit Panel(Matrix<T> panel)
      : room(panel.rows, panel.cols), g(std::min(panel.rows, panel.cols), kBandWidth) {
    copy<T>(panel, room);
    const ScratchMatrix<T> r(g.rows, panel.cols);
    v = factor_qr<T>(room, r, g).vectors;
    copy(r.view(), panel.top(r.rows));
  }
  Triangle<T> couplings() const { return upper(g.left(g.rows)); }

  const ScratchMatrix<T> room, g;
  ConstMatrix<T> v;
};

template <class Task>
void for_blocks(Index size, Index other, const Task& task) {
  parallel_ranges(size, kBlock, 2.0 * kBandWidth * double(size * other), task);
}

// With X = A V G⁻¹ and W = X - V G⁻ᵀ Vᵀ X / 2, reflecting both sides subtracts V Wᵀ + W Vᵀ.
template <Real T>
void reflect_symmetric(Matrix<T> a, const Panel<T>& panel) {
  const Index n = a.rows, k = panel.v.cols;
  const ScratchMatrix<T> pair(n, 2 * k), swapped(2 * k, n), turned(n, k), middle(k, k);
  const Matrix<T> w = pair.cols_from(k);
  set_identity<T>(middle);
  solve(panel.couplings(), middle.view());
  multiply<T>(turned, panel.v, middle);
  for_blocks(n, n, [&](Index begin, Index end) {
    const Matrix<T> rows = a.row_range(begin, end).cols_from(begin), out = w.row_range(begin, end);
    mirror_lower(rows.left(rows.rows).transposed());
    multiply<T>(out, rows, turned.rows_from(begin));
    gemm<T>(out, Update::add, a.top(begin).col_range(begin, end).transposed(), turned.top(begin));
  });
  multiply<T>(middle, turned.transposed(), w);
  for (Index i = 0; i < k; ++i) scale(middle.at(i, 0), k, T(0.5));
  for_blocks(n, 8 * k, [&](Index begin, Index end) {
    const ConstMatrix<T> v = panel.v.row_range(begin, end);
    subtract_product<T>(w.row_range(begin, end), v, middle);
    copy(v, pair.row_range(begin, end).left(k));
    copy(w.row_range(begin, end).transposed(), swapped.top(k).col_range(begin, end));
    copy(v.transposed(), swapped.rows_from(k).col_range(begin, end));
  });
  subtract_product<T>(a, pair, swapped, Part::upper);
}

// Reflects from the left, makes the first rows a band, and reflects the rest from the right. With
// Y = Aᵀ U G⁻¹ and X = (A - U Yᵀ) V H⁻¹, the rest loses U Yᵀ + X Vᵀ in one product.
template <Real T>
void reflect_both_sides(Matrix<T> a, const Panel<T>& left) {
  const Index n = a.cols, k = left.v.cols;
  const ScratchMatrix<T> y(n, k);
  for_blocks(n, a.rows, [&](Index begin, Index end) {
    multiply<T>(y.row_range(begin, end), a.col_range(begin, end).transposed(), left.v);
    solve_from_right(left.couplings(), y.row_range(begin, end));
  });
  subtract_product<T>(a.top(k), left.v.top(k), y.transposed());
  const Panel<T> right(a.top(k).transposed());

  const Matrix<T> rest = a.rows_from(k);
  const Index h = right.v.cols;
  const ScratchMatrix<T> columns(rest.rows, k + h), rows(k + h, n), turned(n, h), overlap(k, h);
  copy<T>(right.v, turned);
  solve_from_right(right.couplings(), turned.view());
  multiply<T>(overlap, y.transposed(), turned);
  copy(y.transposed(), rows.top(k));
  copy(right.v.transposed(), rows.rows_from(k));
  for_blocks(rest.rows, 3 * n, [&](Index begin, Index end) {
    const Matrix<T> part = rest.row_range(begin, end), both = columns.row_range(begin, end);
    copy(left.v.row_range(k + begin, k + end), both.left(k));
    multiply<T>(both.cols_from(k), part, turned);
    subtract_product<T>(both.cols_from(k), both.left(k), overlap);
    subtract_product<T>(part, both, rows);
  });
}

}  // namespace

template <Real T>
void tridiagonalize_by_band(Matrix<T> a, double* diagonal, double* offdiagonal) {
  for (Index end = kBandWidth; end + 1 < a.rows; end += kBandWidth, checkpoint()) {
    const Panel<T> panel(a.row_range(end - kBandWidth, end).cols_from(end).transposed());
    reflect_symmetric(a.corner(end), panel);
  }
  narrow_band(a, true, diagonal, offdiagonal);
}

template <Real T>
void bidiagonalize_by_band(Matrix<T> a, double* diagonal, double* superdiagonal) {
  for (Index begin = 0; begin < a.cols; begin += kBandWidth, checkpoint()) {
    const Index end = std::min(begin + kBandWidth, a.cols);
    const Panel<T> panel(a.rows_from(begin).col_range(begin, end));
    if (end < a.cols) reflect_both_sides(a.rows_from(begin).cols_from(end), panel);
  }
  narrow_band(a.top(a.cols), false, diagonal, superdiagonal);
}

#define GRAMIAN_INSTANTIATE(T)                                       \
  template void tridiagonalize_by_band(Matrix<T>, double*, double*); \
  template void bidiagonalize_by_band(Matrix<T>, double*, double*);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
