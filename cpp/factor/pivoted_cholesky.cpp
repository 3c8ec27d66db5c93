// Choosing a pivot needs only the diagonal, so the rest of the update waits for the end of a panel.
#include "factor/pivoted_cholesky.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/workspace.hpp"

namespace gramian {
namespace {

constexpr Index kPanel = 48;

// Swaps variables i <= j in a symmetric matrix that is held as its upper triangle.
template <Real T>
void swap_symmetrically(Matrix<T> a, Index i, Index j) {
  if (i == j) return;
  for (Index k = 0; k < i; ++k) std::swap(a(k, i), a(k, j));
  for (Index k = i + 1; k < j; ++k) std::swap(a(i, k), a(k, j));
  std::swap(a(i, i), a(j, j));
  swap_entries(a.at(i, j) + 1, a.at(j, j) + 1, a.cols - j - 1);
}

}  // namespace

template <Real T>
Index factor_pivoted_cholesky(Matrix<T> a, T tolerance, std::span<Index> order) {
  const Index n = a.rows;
  const Scratch<T> pivots(n);
  copy(a.diagonal(), pivots.column());
  std::iota(order.begin(), order.end(), 0);

  Index j = 0;
  for (Index begin = 0; begin == j && j < n; begin += kPanel, checkpoint()) {
    for (; j < std::min(n, begin + kPanel); ++j) {
      const Index best = std::max_element(pivots.begin() + j, pivots.end()) - pivots.begin();
      if (!(pivots[best] > tolerance)) break;
      swap_symmetrically(a, j, best);
      std::swap(pivots[j], pivots[best]);
      std::swap(order[j], order[best]);

      const Matrix<T> row = a.row(j).cols_from(j + 1), earlier = a.row_range(begin, j);
      subtract_product(row, earlier.col(j).transposed(), earlier.cols_from(j + 1));
      const T root = a(j, j) = std::sqrt(pivots[j]);
      for (Index k = 0; k < row.cols; ++k) {
        const T entry = row.data[k] /= root;
        pivots[j + 1 + k] -= entry * entry;
      }
    }
    const Matrix<T> panel = a.row_range(begin, j).cols_from(j);
    subtract_product(a.corner(j), panel.transposed(), panel, Part::upper);
  }
  return j;
}

template Index factor_pivoted_cholesky(Matrix<float>, float, std::span<Index>);
template Index factor_pivoted_cholesky(Matrix<double>, double, std::span<Index>);

}  // namespace gramian
