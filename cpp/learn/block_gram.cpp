// With few columns, the diagonal and the ragged edge are a large part of the triangle. Tiles here
// shrink to fit both, which those of a general product do not.
#include "learn/block_gram.hpp"

#include "blas/rows.hpp"
#include "blas/tile.hpp"
#include "core/cancellation.hpp"
#include "learn/lookahead.hpp"

namespace gramian {
namespace {

// Beyond this, a general product does as well.
constexpr Index kMostColumns = 400;

template <int Rows, int Vectors>
void add_tile(Matrix<double> tile, const double* a, const double* b, Index depth, Index stride) {
  constexpr Index w = kLanes<double>;
  Vec<double> sums[Rows][Vectors];
  const auto for_each = [](const auto& body) GRAMIAN_INLINE_LAMBDA {
    repeat<Rows>([&](int i) GRAMIAN_INLINE_LAMBDA {
      repeat<Vectors>([&](int j) GRAMIAN_INLINE_LAMBDA { body(i, j); });
    });
  };
  for_each([&](int i, int j) GRAMIAN_INLINE_LAMBDA { sums[i][j] = Vec<double>(0); });
  for (; depth > 0; --depth, a += stride, b += stride) {
    for_each([&](int i, int j) GRAMIAN_INLINE_LAMBDA {
      sums[i][j] = mul_add(Vec<double>(a[i]), load(b + j * w), sums[i][j]);
    });
  }
  for_each([&](int i, int j) GRAMIAN_INLINE_LAMBDA {
    double* const to = tile.data + i * tile.row_stride + j * w;
    if (i < tile.rows) store(to, load(to) + sums[i][j]);
  });
}

// Spoils the upper triangle. Rows of both matrices must have room for whole tiles.
void add_block_gram(Matrix<double> gram, ConstMatrix<double> block, AnyMatrix next) {
  const Index d = block.cols;
  if (d > kMostColumns)
    return gemm(gram.block(0, 0, d, d), Update::add, block.transposed(), block, Part::lower);

  Lookahead lookahead(next, ceil_div(d, kTileRows) * (ceil_div(d, kTileCols<double>) + 1) / 2);
  for (Index j = 0; j < d; j += kTileCols<double>) {
    for (Index i = j / kTileRows * kTileRows; i < d; i += kTileRows) {
      const Index rows = std::min<Index>(kTileRows, d - i);
      const Index width = std::min(kTileCols<double>, i + rows - j);
      lookahead.step();
      with_constant<kTileVectors>(ceil_div(width, kLanes<double>), [&]<int Vectors>() {
        const auto add = rows <= 2   ? add_tile<2, Vectors>
                         : rows <= 4 ? add_tile<4, Vectors>
                                     : add_tile<kTileRows, Vectors>;
        add(gram.block(i, j, rows, width), block.at(0, i), block.at(0, j), block.rows,
            block.row_stride);
      });
    }
  }
}

}  // namespace

void sum_block_grams(const Samples& x, Matrix<double> gram, LoadBlock load_block) {
  const Index n = x.rows, d = gram.rows, height = d > kMostColumns ? 256 : 128;
  const Index width = round_up(d, std::max<Index>(kTileRows, kLanes<double>));
  const Index parts = std::min(segment_count(1.5 * double(n) * std::pow(d + 12, 2), d * d), n);
  const ScratchMatrix<double> shares(parts * d, width);
  // A lone segment leaves the threads to its products.
  parallel_for(parts, parts > 1 ? kParallelWork : 0, [&](Index k) {
    const Range rows{n * k / parts, n * (k + 1) / parts};
    const Matrix<double> share = shares.row_range(k * d, (k + 1) * d);
    const ScratchMatrix<double> room(std::min(rows.size(), height), width);
    fill(share, 0), fill(room.cols_from(d), 0);
    for (Index first = rows.begin; first < rows.end; first += height, checkpoint()) {
      const Index end = std::min(first + height, rows.end);
      const Matrix<double> block = room.block(0, 0, end - first, d);
      add_block_gram(share, block.left(load_block(first, block)),
                     x.dense.row_range(end, std::min(end + height, rows.end)));
    }
  });
  for (Index i = d; i < shares.rows; ++i)
    add_scaled(shares.at(i % d, 0), shares.at(i, 0), i % d + 1, 1.0);
  copy<double>(shares.block(0, 0, d, d), gram, Part::lower);
}

}  // namespace gramian
