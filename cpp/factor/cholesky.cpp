#include "factor/cholesky.hpp"

#include <atomic>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/tile.hpp"
#include "core/workspace.hpp"
#include "factor/lookahead.hpp"
#include "factor/triangular_inverse.hpp"

namespace gramian {
namespace {

// The diagonal block of a tile's rows, which every tile of those rows is solved against.
template <Real T>
struct DiagonalBlock {
  T entries[kTileRows][kTileRows], reciprocals[kTileRows];

  Matrix<T> l(Index size) { return {entries[0], size, size, 1, kTileRows}; }

  // Each pivot waits for the last, so the square roots are kept out of that chain. Padding with
  // the identity makes every loop a constant one, which unrolls into registers.
  GRAMIAN_NOINLINE Status factor(const T* u, Index stride, Index size) {
    T a[kTileRows][kTileRows];
    GRAMIAN_UNROLL
    for (int j = 0; j < kTileRows; ++j) {
      GRAMIAN_UNROLL
      for (int i = 0; i <= j; ++i) a[i][j] = j < size ? u[i * stride + j] : T(i == j);
    }
    GRAMIAN_UNROLL
    for (int k = 0; k < kTileRows; ++k) {
      if (a[k][k] <= 0) return {k};
      entries[k][k] = std::sqrt(a[k][k]);
      reciprocals[k] = 1 / entries[k][k];
      GRAMIAN_UNROLL
      for (int i = k + 1; i < kTileRows; ++i) {
        const T multiplier = a[k][i] / a[k][k];
        entries[k][i] = a[k][i] * reciprocals[k];
        GRAMIAN_UNROLL
        for (int j = i; j < kTileRows; ++j) a[i][j] = neg_mul_add(multiplier, a[k][j], a[i][j]);
      }
    }
    return {};
  }
};

// Overwrites the upper triangle of a row-major matrix with U = Lᵀ. Each tile is updated by all
// the rows above it, and solved, without leaving the registers.
template <Real T>
Status factor_by_tiles(Matrix<T> u) {
  const Index n = u.rows;
  for (Index i = 0; i < n; i += kTileRows) {
    const Index rows = std::min<Index>(kTileRows, n - i);
    DiagonalBlock<T> diagonal;
    // Subtracts the `depth` rows above from the strip at j, and perhaps solves it. Returns its end.
    const auto do_strip = [&](Index j, Index depth, bool solves) {
      const Index width = strip_width<T>(n - j);
      with_strip_shape<T>(width, [&]<int Vectors>(auto last) {
        T* const first = u.at(i, j);
        Tile<T, Vectors> tile;
        tile.accumulate(u.block(0, i, depth, rows).transposed(), u.at(0, j), u.row_stride, last);
        tile.visit(rows, last, [&](Index r, Index c, Vec<T>& x, auto lanes) GRAMIAN_INLINE_LAMBDA {
          x = lanes.load(first + r * u.row_stride + c) - x;
        });
        if (solves) tile.solve_lower(diagonal.l(rows), diagonal.reciprocals);
        tile.visit(rows, last, [&](Index r, Index c, Vec<T> x, auto lanes) GRAMIAN_INLINE_LAMBDA {
          lanes.store(first + r * u.row_stride + c, x);
        });
      });
      return j + width;
    };

    Index updated = i;
    while (updated < i + rows) updated = do_strip(updated, i, false);
    if (const Status status = diagonal.factor(u.at(i, i), u.row_stride, rows); !status)
      return status.shifted(i);
    for (Index j = i; j < n;) j = do_strip(j, j < updated ? 0 : i, true);
    for (Index r = 0; r < rows; ++r) u(i + r, i + r) = diagonal.entries[r][r];
  }
  return {};
}

template <Real T>
Status factor_leaf(Matrix<T> a) {
  const ScratchMatrix<T> u(a.rows, a.rows);
  copy(a.transposed(), u.view(), Part::upper);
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

// A⁻¹ = L⁻ᵀ L⁻¹. Right of its diagonal, a band of that depends on the corner of L alone.
template <Real T>
void invert_cholesky(ConstMatrix<T> l, Matrix<T> inverse) {
  invert_by_bands(lower(l).transposed(), inverse, [&](Matrix<T> band, Index begin) {
    solve_from_right(lower(l.corner(begin)), band.cols_from(begin));
  });
  mirror_lower(inverse.transposed());
}

template void invert_cholesky(ConstMatrix<float>, Matrix<float>);
template void invert_cholesky(ConstMatrix<double>, Matrix<double>);
template Status factor_cholesky(Matrix<float>);
template Status factor_cholesky(Matrix<double>);

}  // namespace gramian
