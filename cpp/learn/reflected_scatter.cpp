#include "learn/reflected_scatter.hpp"

#include "blas/rows.hpp"
#include "learn/block_gram.hpp"

namespace gramian {
namespace {

// Rows are reflected a few at a time, while they are in the L1 cache.
constexpr Index kBandRows = 16;

}  // namespace

void find_reflected_scatter(const Centred& z, ConstMatrix<double> mirror, double rounding,
                            Matrix<double> gram, double* sums) {
  const Index d = z.x.cols, rank = mirror.cols;
  const Index band_rows = z.order() == Order::row_major && rank <= 16 ? kBandRows : 4 * kBandRows;
  const ScratchMatrix<double> transposed(rank, d);
  copy<double>(mirror.transposed(), transposed);

  // A column of ones goes first, so that it counts in every block.
  const ScratchMatrix<double> all(d + 1, d + 1);
  sum_block_grams(z.x, all, [&](Index first, Matrix<double> with_ones) {
    const Matrix<double> block = with_ones.cols_from(1);
    fill(with_ones.left(1), 1);
    const ScratchMatrix<double> images(band_rows, rank);
    double large = 0, small = 0;
    for (Index i = 0; i < block.rows; i += band_rows) {
      const Matrix<double> band = block.row_range(i, std::min(i + band_rows, block.rows));
      z.load(first + i, band);
      multiply<double>(images.top(band.rows), band, mirror);
      subtract_product<double>(band, images.top(band.rows), transposed);
      for (Index k = 0; k < band.rows; ++k) {
        const double* const row = band.at(k, 0);
        large += dot(row, row, rank), small += dot(row + rank, row + rank, d - rank);
      }
    }
    return 1 + (small <= rounding * rounding * large ? rank : d);
  });
  copy<double>(all.block(1, 1, d, d), gram);
  mirror_lower(gram);
  for (Index j = 0; j < d; ++j) sums[j] = all(j + 1, 0);
}

}  // namespace gramian
