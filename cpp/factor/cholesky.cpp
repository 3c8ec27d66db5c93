#include "factor/cholesky.hpp"

#include <atomic>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/tile.hpp"
#include "core/workspace.hpp"
#include "factor/lookahead.hpp"
#include "factor/unblocked.hpp"

namespace gramian {
namespace {

// The diagonal block of a tile's rows, which every tile of those rows is solved against.
template <Real T>
struct DiagonalBlock {
  T entries[kTileRows * kTileRows], reciprocals[kTileRows];
  Matrix<T> l;

  GRAMIAN_NOINLINE Status factor(ConstMatrix<T> u) {
    // Padding with the identity makes the size a constant, so that the loops unroll.
    const Matrix<T> padded{entries, kTileRows, kTileRows, 1, kTileRows};
    if (u.rows < kTileRows) unblocked::set_identity(padded);
    l = padded.block(0, 0, u.rows, u.rows);
    for (Index i = 0; i < u.rows; ++i) std::copy_n(u.at(i, 0), u.rows, l.at(0, i));
    const auto failed = Index(unblocked::factor_cholesky(padded));
    for (Index i = 0; i < kTileRows; ++i) reciprocals[i] = 1 / padded(i, i);
    return failed < u.rows ? Status{failed} : Status{};
  }
};

// Overwrites the upper triangle of a row-major matrix with U = Lᵀ. Each tile is updated by all
// the rows above it, and solved, without leaving the registers.
template <Real T>
Status factor_by_tiles(Matrix<T> u) {
  const Index n = u.rows;
  for (Index i = 0; i < n; i += kTileRows) {
    const Index rows = std::min<Index>(kTileRows, n - i);
    const Matrix<T> corner = u.block(i, i, rows, rows);
    DiagonalBlock<T> diagonal;
    Status status;
    for (Index j = i, width; j < n && status; j += width) {
      width = strip_width<T>(n - j);
      with_strip_shape<T>(width, [&]<int Vectors>(auto last) {
        T* const first = u.at(i, j);
        Tile<T, Vectors> tile;
        const auto save = [&](Index r, Index c, Vec<T> x, auto lanes) GRAMIAN_INLINE_LAMBDA {
          lanes.store(first + r * u.row_stride + c, x);
        };
        tile.accumulate(u.block(0, i, i, rows).transposed(), u.at(0, j), u.row_stride, last);
        tile.visit(rows, last, [&](Index r, Index c, Vec<T>& x, auto lanes) GRAMIAN_INLINE_LAMBDA {
          x = lanes.load(first + r * u.row_stride + c) - x;
        });
        if (j == i) {
          tile.visit(rows, last, save);
          status = diagonal.factor(corner);
        }
        tile.solve_lower(diagonal.l, diagonal.reciprocals);
        tile.visit(rows, last, save);
      });
    }
    if (!status) return status.shifted(i);
    for (Index r = 0; r < rows; ++r) std::copy_n(diagonal.l.at(0, r), rows, corner.at(r, 0));
  }
  return {};
}

template <Real T>
Status factor_leaf(Matrix<T> a) {
  const ScratchMatrix<T> u(a.rows, a.rows);
  copy(a.transposed(), u.view());
  const Status status = factor_by_tiles<T>(u);
  copy_triangle<T>(u.transposed(), a, Part::lower);
  return status;
}

// Splitting in half puts nearly all of the arithmetic into matrix products.
template <Real T>
Status factor_block(Matrix<T> a) {
  if (a.rows <= tuning::kCholeskyLeaf) return factor_leaf(a);

  const auto [a00, a01, a10, a11] = a.split(round_up(a.rows / 2, kTileCols<T>));
  if (const Status status = factor_block(a00); !status) return status;
  solve(lower(a00), a10.transposed());
  subtract_product(a11, a10, a10.transposed(), Part::lower);
  return factor_block(a11).shifted(a00.rows);
}

}  // namespace

template <Real T>
Status factor_cholesky(Matrix<T> a) {
  std::atomic<Status> status;
  factor_by_panels(
      {a.rows, a.rows, tuning::panel_width<T>(a.rows), 2 * tuning::kBlockCols<T>},
      [&](Range panel) {
        if (!status.load()) return;
        const auto [a00, a01, a10, a11] = a.corner(panel.begin).split(panel.size());
        status = factor_block(a00).shifted(panel.begin);
        solve(lower(a00), a10.transposed());
      },
      [&](Range panel, Range cols) {
        if (!status.load()) return;
        const Matrix<T> l = a.rows_from(cols.begin).col_range(panel.begin, panel.end);
        subtract_product(a.corner(cols.begin).left(cols.size()), l, l.top(cols.size()).transposed(),
                         Part::lower);
      });
  return status;
}

template Status factor_cholesky(Matrix<float>);
template Status factor_cholesky(Matrix<double>);

}  // namespace gramian
