// Panels are factored by splitting them in half, which puts nearly all of their arithmetic into
// matrix products too. Rows are best contiguous, for then a swap is a few vector moves.
#include "factor/lu.hpp"

#include <numeric>

#include "blas/gemm.hpp"
#include "blas/trsm.hpp"
#include "core/thread_pool.hpp"
#include "factor/lookahead.hpp"
#include "factor/lu_leaf.hpp"
#include "factor/triangular_inverse.hpp"

namespace gramian {
namespace {

// Repeats on the columns `c` the elimination that a factored panel records.
template <Real T>
void eliminate(Matrix<T> panel, std::span<const Index> swaps, Matrix<T> c) {
  const Index k = panel.cols;
  swap_rows(c, swaps);
  solve(unit_lower(panel.top(k)), c.top(k));
  subtract_product(c.rows_from(k), panel.rows_from(k), c.top(k));
}

template <Real T>
Status factor_panel(Matrix<T> a, std::span<Index> swaps) {
  if (a.cols <= tuning::kLuLeaf<T>) return lu_leaf::factor(a, swaps);

  const Index half = round_up(a.cols / 2, tuning::kLuLeaf<T>);
  const auto [a00, a01, a10, a11] = a.split(half);
  const std::span<Index> early = swaps.first(half), late = swaps.subspan(half);
  const Status left = factor_panel(a.left(half), early);
  eliminate(a.left(half), early, a.cols_from(half));
  const Status right = factor_panel(a11, late);
  swap_rows(a10, late);
  for (Index& row : late) row += half;
  return left.then(right.shifted(half));
}

}  // namespace

template <Real T>
Status factor_lu(Matrix<T> a, std::span<Index> swaps) {
  const Index pivots = std::min(a.rows, a.cols), width = tuning::panel_width<T>(pivots);
  const auto below = [&](Range panel, Range cols) {
    return a.rows_from(panel.begin).col_range(cols.begin, cols.end);
  };
  const auto swaps_of = [&](Range panel) { return swaps.subspan(panel.begin, panel.size()); };

  Status status;
  factor_by_panels(
      {pivots, a.cols, width, 2 * tuning::kBlockCols<T>},
      [&](Range panel) {
        status =
            status.then(factor_panel(below(panel, panel), swaps_of(panel)).shifted(panel.begin));
      },
      [&](Range panel, Range cols) {
        eliminate(below(panel, panel), swaps_of(panel), below(panel, cols));
      });

  // A panel could not take later swaps while updates were still reading it.
  for (Index i = width; i < pivots; ++i) swaps[i] += round_down(i, width);
  parallel_ranges(round_down(std::max<Index>(pivots - 1, 0), width), width,
                  kWorkPerEntry * double(a.size()),
                  [&](Index begin, Index end) { swap_rows(a.col_range(begin, end), swaps, end); });
  return status;
}

template <Real T>
void LU<T>::solve(Matrix<T> b, Transpose transpose) const {
  if (transpose == Transpose::no) {
    swap_rows(b, swaps);
    gramian::solve(unit_lower(factors), b);
    gramian::solve(upper(factors), b);
  } else {
    gramian::solve(upper(factors).transposed(), b);
    gramian::solve(unit_lower(factors).transposed(), b);
    unswap_rows(b, swaps);
  }
}

// A⁻¹ = U⁻¹ L⁻¹ P, solved from the right. As in LAPACK, it is XA - I that comes out small.
template <Real T>
void LU<T>::invert(Matrix<T> inverse) const {
  const Index n = factors.rows;
  const Scratch<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = n - 1; i >= 0; --i) std::swap(order[i], order[swaps[i]]);

  invert_by_bands(upper(factors), inverse, [&](Matrix<T> x, Index) {
    solve_from_right(unit_lower(factors), x);
    const Scratch<T> row(n);
    for (Index i = 0; i < x.rows; ++i) {
      T* const out = x.at(i, 0);
      std::copy_n(out, n, row.data());
      for (Index j = 0; j < n; ++j) out[j] = row[order[j]];
    }
  });
}

template Status factor_lu(Matrix<float>, std::span<Index>);
template Status factor_lu(Matrix<double>, std::span<Index>);
template struct LU<float>;
template struct LU<double>;

}  // namespace gramian
