// C is walked by rows. A block of B is packed into strips and stays in the L2 cache, while a few
// rows of A stay in L1 and sweep across it. Contiguous rows of A are read where they lie, so tasks
// that share A have nothing to pack together and need no barrier.
//
// An entry of C is always summed in the same order, whichever tile or task it falls in.
#include "blas/gemm.hpp"

#include "blas/copy.hpp"
#include "blas/gemv.hpp"
#include "blas/tile.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"

namespace gramian {
namespace {

using tuning::kBlockCols, tuning::kBlockRows, tuning::kDepth;

// What to do to a block of C, and where that block lies: its entry (i, j) is on the diagonal of
// the whole when j - i == diagonal.
struct Target {
  Update update;
  Part part;
  Index diagonal = 0;

  Target at(Index i, Index j) const { return {update, part, diagonal + i - j}; }
  bool includes(Index i, Index j) const {
    return part == Part::all || (part == Part::lower ? j - i <= diagonal : j - i >= diagonal);
  }
  bool includes_all(Index rows, Index cols) const {
    return includes(0, cols - 1) && includes(rows - 1, 0);
  }
  bool includes_any(Index rows, Index cols) const {
    return includes(0, cols - 1) || includes(rows - 1, 0);
  }
};

// B as the micro-kernel reads it: the strip that starts at column j is at data + j * spacing.
template <Real T>
struct Strips {
  const T* data;
  Index spacing;
  Index row_stride;  // zero when packed: then each strip is as wide as its vectors
};

template <Real T>
Strips<T> pack_strips(ConstMatrix<T> b, T* packed) {
  for (Index j = 0, width; j < b.cols; j += width) {
    width = strip_width<T>(b.cols - j);
    const Index stride = round_up(width, kLanes<T>);
    copy(b.col_range(j, j + width), Matrix<T>{packed + j * b.rows, b.rows, width, stride, 1});
  }
  return {packed, b.rows, 0};
}

// The way out for a tile that the diagonal crosses, or whose rows are not contiguous.
template <Real T>
GRAMIAN_NOINLINE void update_entries(Matrix<T> c, Target target, const T* sums) {
  for (Index i = 0; i < c.rows; ++i, sums += kTileCols<T>) {
    const Index edge = i + target.diagonal;
    const Index begin = target.part == Part::upper ? std::max<Index>(edge, 0) : 0;
    const Index end = target.part == Part::lower ? std::min(edge + 1, c.cols) : c.cols;
    for (Index j = begin; j < end; ++j) {
      if (target.update == Update::assign) c(i, j) = sums[j];
      if (target.update == Update::add) c(i, j) += sums[j];
      if (target.update == Update::subtract) c(i, j) -= sums[j];
    }
  }
}

template <Real T, int Vectors, class Lanes>
GRAMIAN_INLINE void multiply_tile(Matrix<T> c, Target target, ConstMatrix<T> a, const T* b,
                                  Index b_stride, Lanes last) {
  Tile<T, Vectors> tile;
  tile.accumulate(a, b, b_stride, last);

  if (c.col_stride != 1 || !target.includes_all(c.rows, c.cols)) {
    T sums[kTileRows * kTileCols<T>];
    tile.visit(kTileRows, AllLanes<T>{}, [&](Index i, Index j, Vec<T> sum, auto) {
      store(sums + i * kTileCols<T> + j, sum);
    });
    update_entries(c, target, sums);
  } else if (target.update == Update::assign) {
    tile.visit(c.rows, last, [&](Index i, Index j, Vec<T> sum, auto lanes) GRAMIAN_INLINE_LAMBDA {
      lanes.store(c.data + i * c.row_stride + j, sum);
    });
  } else {
    const Vec<T> sign(target.update == Update::add ? 1 : -1);
    tile.visit(c.rows, last, [&](Index i, Index j, Vec<T> sum, auto lanes) GRAMIAN_INLINE_LAMBDA {
      T* entries = c.data + i * c.row_stride + j;
      lanes.store(entries, mul_add(sign, sum, lanes.load(entries)));
    });
  }
}

// Asks, a little before each tile, for the rows of A and C that the next sweep will need.
template <Real T>
class RowPrefetcher {
 public:
  RowPrefetcher(ConstMatrix<T> rows, Index steps)
      : rows_(rows), share_(round_up(ceil_div(rows.cols, steps), kLine)) {}

  GRAMIAN_INLINE void step() {
    for (const Index end = std::min(next_ + share_, rows_.cols); next_ < end; next_ += kLine) {
      for (Index i = 0; i < rows_.rows; ++i) prefetch(rows_.at(i, next_));
    }
  }

 private:
  static constexpr Index kLine = kCacheLine / sizeof(T);
  ConstMatrix<T> rows_;
  Index share_, next_ = 0;
};

// Sweeps each group of kTileRows rows of A across the strips of B.
template <Real T, bool Prefetch>
void sweep(Matrix<T> c, Target target, ConstMatrix<T> a, Strips<T> b) {
  const Index strips = Prefetch ? ceil_div(c.cols, kTileCols<T>) : 1;
  for (Index i = 0; i < c.rows; i += kTileRows) {
    const Index end = std::min(i + kTileRows, c.rows), next_end = std::min(end + kTileRows, c.rows);
    RowPrefetcher<T> next_a(a.row_range(end, next_end), strips);
    for (Index j = 0, width; j < c.cols; j += width) {
      width = strip_width<T>(c.cols - j);
      const Matrix<T> tile = c.block(i, j, end - i, width);
      if (!target.at(i, j).includes_any(tile.rows, width)) continue;
      if constexpr (Prefetch) {
        next_a.step();
        for (Index k = 0; k < tile.rows; ++k) {
          prefetch(tile.at(k, width / 2));
          prefetch(tile.at(k, width - 1));
        }
      }
      with_strip_shape<T>(width, [&]<int Vectors>(auto last) GRAMIAN_INLINE_LAMBDA {
        multiply_tile<T, Vectors>(tile, target.at(i, j), a.row_range(i, end),
                                  b.data + j * b.spacing,
                                  b.row_stride ? b.row_stride : Vectors * kLanes<T>, last);
      });
    }
  }
}

template <Real T>
void multiply_packed(Matrix<T> c, Target target, ConstMatrix<T> a, ConstMatrix<T> b) {
  const Scratch<T> packed_b(b.rows * round_up(b.cols, kLanes<T>));
  const Strips<T> strips = pack_strips(b, packed_b.data());
  if (std::abs(a.col_stride) == 1) return sweep<T, true>(c, target, a, strips);

  const ScratchMatrix<T> packed_a(kBlockRows, a.cols, Order::column_major);
  for (Index i = 0; i < c.rows; i += kBlockRows) {
    const Index end = std::min(i + kBlockRows, c.rows);
    if (!target.at(i, 0).includes_any(end - i, c.cols)) continue;
    copy(a.row_range(i, end), packed_a.top(end - i));
    sweep<T, true>(c.row_range(i, end), target.at(i, 0), packed_a.top(end - i), strips);
  }
}

// Packing pays only if B is reused often and would not stay in the L1 cache where it lies.
template <Real T>
bool reads_in_place(ConstMatrix<T> a, ConstMatrix<T> b) {
  if (b.col_stride != 1 || b.row_stride == 0) return false;
  return a.rows <= 2 * kTileRows || (a.rows <= 128 && b.size() * sizeof(T) <= (16 << 10));
}

template <Real T>
void multiply_serial(Matrix<T> c, Target target, ConstMatrix<T> a, ConstMatrix<T> b) {
  const auto even_step = [](Index n, Index most, Index unit) {
    return n <= most ? n : round_up(ceil_div(n, ceil_div(n, most)), unit);
  };
  const Index depth = even_step(a.cols, kDepth, 8);
  // A shallow block of B has room for more columns.
  const Index width =
      even_step(c.cols, kBlockCols<T> * (2 * depth <= kDepth ? 2 : 1), kTileCols<T>);
  for (Index j = 0; j < c.cols; j += width) {
    const Matrix<T> c_block = c.col_range(j, std::min(j + width, c.cols));
    Target block_target = target.at(0, j);
    if (!block_target.includes_any(c_block.rows, c_block.cols)) continue;
    for (Index k = 0; k < a.cols; k += depth) {
      const ConstMatrix<T> a_block = a.col_range(k, std::min(k + depth, a.cols));
      const ConstMatrix<T> b_block = b.block(k, j, a_block.cols, c_block.cols);
      if (reads_in_place<T>(a_block, b_block)) {
        sweep<T, false>(c_block, block_target, a_block, {b_block.data, 1, b_block.row_stride});
      } else {
        multiply_packed(c_block, block_target, a_block, b_block);
      }
      if (block_target.update == Update::assign) block_target.update = Update::add;
      if (c_block.size() * depth > (1 << 20)) checkpoint();
    }
  }
}

}  // namespace

template <Real T>
void gemm(Matrix<T> c, Update update, ConstMatrix<T> a, ConstMatrix<T> b, Part part) {
  if (c.empty()) return;
  if (a.cols == 0) {
    if (update == Update::assign) sweep<T, false>(c, {update, part}, a, {b.data, 0, 0});
    return;
  }
  if (part == Part::all && c.cols == 1) return gemv(c, update, a, b);
  if (part == Part::all && c.rows == 1) {
    return gemv(c.transposed(), update, b.transposed(), a.transposed());
  }
  if (c.is_column_major()) {
    c = c.transposed();
    a = std::exchange(b, a.transposed()).transposed();
    part = transposed(part);
  }

  const Target target{update, part};
  const double work = 2.0 * double(c.size()) * double(a.cols);
  if (work < 2 * kParallelWork || available_threads() == 1) return multiply_serial(c, target, a, b);

  // Columns are split first, since tasks that split rows each pack the same B.
  const Index across = ceil_div(c.cols, kBlockCols<T>);
  const Index down = std::min(ceil_div(4 * available_threads(), across), ceil_div(c.rows, 96));
  const Index width = round_up(ceil_div(c.cols, across), kTileCols<T>);
  const Index height = round_up(ceil_div(c.rows, down), kTileRows);
  run_on_pool(across * down, [&](Index task) {
    const Index i = task / across * height, j = task % across * width;
    if (i >= c.rows || j >= c.cols) return;
    const Matrix<T> block =
        c.block(i, j, std::min(height, c.rows - i), std::min(width, c.cols - j));
    multiply_serial(block, target.at(i, j), a.row_range(i, i + block.rows),
                    b.col_range(j, j + block.cols));
  });
}

template void gemm(Matrix<float>, Update, ConstMatrix<float>, ConstMatrix<float>, Part);
template void gemm(Matrix<double>, Update, ConstMatrix<double>, ConstMatrix<double>, Part);

}  // namespace gramian
