// C is walked by rows. A block of B is packed into strips and stays in the L2 cache, while a few
// rows of A stay in L1 and sweep across it. Contiguous rows of A are read where they lie, so tasks
// that share A have nothing to pack together and need no barrier.
//
// The order in which an entry of C is summed depends on the shapes alone, not on tiles or tasks.
#include "blas/gemm.hpp"

#include "blas/copy.hpp"
#include "blas/gemv.hpp"
#include "blas/tile.hpp"
#include "blas/vector.hpp"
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

// The strip that starts at column j goes to packed + j * b.rows, and is as wide as its vectors.
template <Real T>
void pack_strips(ConstMatrix<T> b, T* packed) {
  // Contiguous rows are taken a few at a time across all the strips, so that memory is read in
  // order, and the next few are asked for meanwhile.
  const Index band = b.col_stride == 1 ? 4 : b.rows;
  for (Index i = 0; i < b.rows; i += band) {
    const Index end = std::min(i + band, b.rows);
    for (Index j = 0, width; j < b.cols; j += width) {
      width = strip_width<T>(b.cols - j);
      const Matrix<T> strip{packed + j * b.rows, b.rows, width, round_up(width, kLanes<T>), 1};
      if (b.col_stride != 1) {
        copy(b.col_range(j, j + width), strip);
        continue;
      }
      with_strip_shape<T>(width, [&]<int Vectors>(auto last) GRAMIAN_INLINE_LAMBDA {
        for (Index k = i; k < end; ++k) {
          GRAMIAN_UNROLL
          for (int v = 0; v < Vectors; ++v) {
            const T* from = b.data + k * b.row_stride + j + v * kLanes<T>;
            prefetch(from + 2 * band * b.row_stride);
            store(strip.at(k, v * kLanes<T>), v + 1 < Vectors ? load(from) : last.load(from));
          }
        }
      });
    }
  }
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

// Asks, a little before each tile, for the rows of A that the next sweep will need.
template <Real T>
class RowPrefetcher {
 public:
  RowPrefetcher(ConstMatrix<T> rows, Index steps)
      : rows_(rows), share_(round_up(ceil_div(rows.cols, steps), kLine)) {}

  GRAMIAN_INLINE void step() {
    const Index end = rows_.rows ? std::min(next_ + share_, rows_.cols) : 0;
    if (rows_.row_stride == 1) {
      for (; next_ < end; ++next_) prefetch(rows_.at(rows_.rows - 1, next_));
    }
    for (; next_ < end; next_ += kLine) {
      for (Index i = 0; i < rows_.rows; ++i) prefetch(rows_.at(i, next_));
    }
  }

 private:
  static constexpr Index kLine = kCacheLine / sizeof(T);
  ConstMatrix<T> rows_;
  Index share_, next_ = 0;
};

// Sweeps each group of kTileRows rows of A across the packed strips of B.
template <Real T>
void sweep(Matrix<T> c, Target target, ConstMatrix<T> a, const T* strips) {
  const Index count = ceil_div(c.cols, kTileCols<T>);
  for (Index i = 0; i < c.rows; i += kTileRows) {
    const Index end = std::min(i + kTileRows, c.rows), next_end = std::min(end + kTileRows, c.rows);
    RowPrefetcher<T> next_a(a.row_range(end, next_end), count);
    for (Index j = 0, width; j < c.cols; j += width) {
      width = strip_width<T>(c.cols - j);
      const Matrix<T> tile = c.block(i, j, end - i, width);
      if (!target.at(i, j).includes_any(tile.rows, width)) continue;
      next_a.step();
      for (Index k = 0; k < tile.rows; ++k) {
        prefetch(tile.at(k, 0));
        prefetch(tile.at(k, width / 2));
        prefetch(tile.at(k, width - 1));
      }
      with_strip_shape<T>(width, [&]<int Vectors>(auto last) GRAMIAN_INLINE_LAMBDA {
        multiply_tile<T, Vectors>(tile, target.at(i, j), a.row_range(i, end), strips + j * a.cols,
                                  Vectors * kLanes<T>, last);
      });
    }
  }
}

// For operands that are in the cache already. Tiles are short here, so whole ones get a loop of
// their own, in which their height is a constant.
template <Real T>
void multiply_in_place(Matrix<T> c, Target target, ConstMatrix<T> a, ConstMatrix<T> b) {
  for (Index j = 0, width; j < c.cols; j += width) {
    width = strip_width<T>(c.cols - j);
    with_strip_shape<T>(width, [&]<int Vectors>(auto last) {
      const auto tile = [&](Index i, Index rows, Target where) GRAMIAN_INLINE_LAMBDA {
        multiply_tile<T, Vectors>(c.block(i, j, rows, width), where, a.block(i, 0, rows, a.cols),
                                  b.at(0, j), b.row_stride, last);
      };
      Index i = 0;
      if (target.part == Part::all && target.update == Update::subtract && c.col_stride == 1) {
        for (; i + kTileRows <= c.rows; i += kTileRows)
          tile(i, kTileRows, {Update::subtract, Part::all});
      }
      for (; i < c.rows; i += kTileRows) {
        const Index rows = std::min<Index>(kTileRows, c.rows - i);
        if (target.at(i, j).includes_any(rows, width)) tile(i, rows, target.at(i, j));
      }
    });
  }
}

template <Real T>
void multiply_packed(Matrix<T> c, Target target, ConstMatrix<T> a, ConstMatrix<T> b) {
  const Scratch<T> packed_b(b.rows * round_up(b.cols, kLanes<T>));
  T* const strips = packed_b.data();
  pack_strips(b, strips);
  // Columns that are a multiple of 512 bytes apart would crowd into a few sets of the cache.
  const bool spreads = a.row_stride == 1 && a.col_stride * sizeof(T) % 512 != 0;
  if (std::abs(a.col_stride) == 1 || spreads) return sweep(c, target, a, strips);

  const ScratchMatrix<T> packed_a(kBlockRows, a.cols, Order::column_major);
  for (Index i = 0; i < c.rows; i += kBlockRows) {
    const Index end = std::min(i + kBlockRows, c.rows);
    if (!target.at(i, 0).includes_any(end - i, c.cols)) continue;
    copy(a.row_range(i, end), packed_a.top(end - i));
    sweep(c.row_range(i, end), target.at(i, 0), packed_a.top(end - i), strips);
  }
}

// Packing pays only if B is reused often and would not stay in the L1 cache where it lies.
template <Real T>
bool reads_in_place(ConstMatrix<T> a, ConstMatrix<T> b) {
  if (b.col_stride != 1) return false;
  const bool cached = a.rows * (a.cols + b.cols) * Index(sizeof(T)) <= tuning::kLevel2Bytes / 2;
  return a.rows <= 2 * kTileRows || (cached && b.size() * sizeof(T) <= (16 << 10));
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
        multiply_in_place(c_block, block_target, a_block, b_block);
      } else {
        multiply_packed(c_block, block_target, a_block, b_block);
      }
      if (block_target.update == Update::assign) block_target.update = Update::add;
      if (c_block.size() * depth > (1 << 20)) checkpoint();
    }
  }
}

// A small C has too few tiles to share out without packing B again and again, so the sum is split.
template <Real T>
void multiply_deep(Matrix<T> c, Target target, ConstMatrix<T> a, ConstMatrix<T> b, Index parts) {
  const ScratchMatrix<T> others((parts - 1) * c.rows, c.cols);
  fill<T>(others, 0);
  const auto share = [&](Index k) { return others.row_range((k - 1) * c.rows, k * c.rows); };
  run_on_pool(parts, [&](Index k) {
    const Index begin = a.cols * k / parts, end = a.cols * (k + 1) / parts;
    const Update update = k == 0 || target.update != Update::assign ? target.update : Update::add;
    multiply_serial(k == 0 ? c : share(k), {update, target.part}, a.col_range(begin, end),
                    b.row_range(begin, end));
  });
  for (Index i = 0; i < c.rows; ++i) {
    const Index begin = target.part == Part::upper ? std::min(i, c.cols) : 0;
    const Index end = target.part == Part::lower ? std::min(i + 1, c.cols) : c.cols;
    for (Index k = 1; k < parts; ++k)
      add_scaled(c.at(i, begin), share(k).at(i, begin), end - begin, T{1});
  }
}

}  // namespace

template <Real T>
void gemm(Matrix<T> c, Update update, ConstMatrix<T> a, ConstMatrix<T> b, Part part) {
  if (c.empty()) return;
  if (a.cols == 0) {
    if (update == Update::assign) multiply_in_place(c, {update, part}, a, {});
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
  if (c.cols <= std::max<Index>(kLanes<T>, 4) && b.col_stride == 1 && std::abs(a.col_stride) == 1) {
    // Memory bounds so narrow a product, and rows of A stream best when read to their end.
    return parallel_rows(a.rows, a.cols, [&](Index begin, Index end) {
      multiply_in_place(c.row_range(begin, end), target.at(begin, 0), a.row_range(begin, end), b);
    });
  }
  const double work = 2.0 * double(a.size()) * double(std::max<Index>(c.cols, 8));
  const Index parts =
      std::min<Index>(a.cols / std::max<Index>(4 * std::max(c.rows, c.cols), 1024), 8);
  if (parts > 1 && part != Part::all && c.col_stride == 1 && c.size() <= 1 << 19 &&
      work > 2 * kParallelWork)
    return multiply_deep(c, target, a, b, Index(std::bit_floor(std::uint64_t(parts))));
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
