// Splitting the triangle in half puts nearly all of the arithmetic into matrix products. A leaf
// takes B a strip at a time, and updates and solves each tile without leaving the registers.
#include "blas/trsm.hpp"

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/tile.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"

namespace gramian {
namespace {

using tuning::kTriangularLeaf;

// `b` has contiguous rows. Solved rows also go to `strip`, where later tiles find them packed.
template <Real T>
void solve_strip(ConstMatrix<T> l, const T* reciprocals, Matrix<T> b, T* strip) {
  with_strip_shape<T>(b.cols, [&]<int Vectors>(auto last) {
    for (Index i = 0; i < l.rows; i += kTileRows) {
      const Index rows = std::min<Index>(kTileRows, l.rows - i);
      T* const first = b.at(i, 0);
      Tile<T, Vectors> tile;
      tile.accumulate(l.block(i, 0, rows, i), strip, kTileCols<T>);
      tile.visit(rows, last, [&](Index k, Index j, Vec<T>& x, auto lanes) GRAMIAN_INLINE_LAMBDA {
        x = lanes.load(first + k * b.row_stride + j) - x;
      });
      tile.solve_lower(l.block(i, i, rows, rows), reciprocals ? reciprocals + i : nullptr);
      tile.visit(rows, last, [&](Index k, Index j, Vec<T> x, auto lanes) GRAMIAN_INLINE_LAMBDA {
        lanes.store(first + k * b.row_stride + j, x);
        store(strip + (i + k) * kTileCols<T> + j, x);
      });
    }
  });
}

template <Real T>
void solve_leaf(Triangle<T> t, Matrix<T> b) {
  const Index n = t.size();
  const bool backwards = t.part == Part::upper;
  const ConstMatrix<T> l = backwards ? t.matrix.reversed() : t.matrix;

  T inverted[kTriangularLeaf];
  const T* reciprocals = t.diagonal == Diagonal::ones ? nullptr : inverted;
  for (Index i = 0; reciprocals && i < n; ++i) inverted[i] = 1 / l(i, i);

  alignas(kCacheLine) T strip[kTriangularLeaf * kTileCols<T>], staging[std::size(strip)];
  for (Index j = 0, width; j < b.cols; j += width) {
    width = strip_width<T>(b.cols - j);
    const Matrix<T> columns = b.col_range(j, j + width);
    const bool in_place = b.has_contiguous_rows();
    const Matrix<T> x = in_place ? columns : Matrix<T>{staging, n, width, kTileCols<T>, 1};
    if (!in_place) copy(columns, x);
    solve_strip(l, reciprocals, backwards ? x.reversed_rows() : x, strip);
    if (!in_place) copy(x, columns);
  }
}

template <Real T>
void solve_recursively(Triangle<T> t, Matrix<T> b) {
  const Index n = t.size();
  if (n <= kTriangularLeaf) return solve_leaf(t, b);

  const Index half = round_up(n / 2, 24);
  const auto [t00, t01, t10, t11] = t.matrix.split(half);
  const Matrix<T> b0 = b.top(half), b1 = b.rows_from(half);
  if (t.part == Part::lower) {
    solve_recursively(t.range(0, half), b0);
    subtract_product(b1, t10, b0);
    solve_recursively(t.range(half, n), b1);
  } else {
    solve_recursively(t.range(half, n), b1);
    subtract_product(b0, t01, b1);
    solve_recursively(t.range(0, half), b0);
  }
}

}  // namespace

template <Real T>
void solve(Triangle<T> t, Matrix<T> b) {
  if (b.empty()) return;

  // Many columns are independent tasks. Few leave the threads to the products. The division
  // depends on shape alone, because a last task of one column sums in another order.
  const double work = double(t.size()) * double(b.size());
  if (work < kParallelWork || b.cols < 8 * kTileCols<T>) return solve_recursively(t, b);
  const Index tasks = round_up(ceil_div(b.cols, 2 * tuning::kBlockCols<T>), 2);
  parallel_ranges(b.cols, round_up(ceil_div(b.cols, tasks), kTileCols<T>), work,
                  [&](Index begin, Index end) { solve_recursively(t, b.col_range(begin, end)); });
}

template void solve(Triangle<float>, Matrix<float>);
template void solve(Triangle<double>, Matrix<double>);

}  // namespace gramian
