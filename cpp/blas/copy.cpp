#include "blas/copy.hpp"

#include <atomic>

#include "blas/rows.hpp"
#include "blas/vector.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"

namespace gramian {
namespace {

// Both views have contiguous rows.
template <class Source, Real T>
void copy_rows(Matrix<const Source> from, Matrix<T> to) {
  constexpr Index w = kLanes<T>;
  const Index last = to.cols - w;  // the last vector overlaps its neighbour
  for (Index i = 0; i < to.rows; ++i) {
    const Source* in = from.at(i, 0);
    T* out = to.at(i, 0);
    for (Index j = 0; j < last; j += w) store(out + j, load_as<T>(in + j));
    store(out + last, load_as<T>(in + last));
  }
}

// `from` has contiguous columns and `to` contiguous rows. Squares are transposed in registers,
// a band of columns at a time, so that both sides use whole cache lines.
template <class Source, Real T>
void copy_transposing(Matrix<const Source> from, Matrix<T> to) {
  constexpr Index w = kLanes<T>, kBand = 32;
  for (Index band = 0; band < to.cols; band += kBand) {
    const Index band_end = std::min(band + kBand, to.cols);
    for (Index row = 0; row < to.rows; row += w) {
      const Index i = std::min(row, to.rows - w);
      for (Index col = band; col < band_end; col += w) {
        const Index j = std::min(col, to.cols - w);
        const Source* in = from.data + i + j * from.col_stride;
        T* out = to.data + i * to.row_stride + j;
        Vec<T> square[w];
        GRAMIAN_UNROLL
        for (Index k = 0; k < w; ++k) square[k] = load_as<T>(in + k * from.col_stride);
        transpose<T>(square);
        GRAMIAN_UNROLL
        for (Index k = 0; k < w; ++k) store(out + k * to.row_stride, square[k]);
      }
    }
  }
}

// The same two copies, where a side is shorter than a vector.
template <Real T>
void copy_short_rows(Matrix<const T> from, Matrix<T> to) {
  const FirstLanes<T> lanes(to.cols);
  for (Index i = 0; i < to.rows; ++i) lanes.store(to.at(i, 0), lanes.load(from.at(i, 0)));
}

template <Real T>
void copy_thin_transposing(Matrix<const T> from, Matrix<T> to) {
  constexpr Index w = kLanes<T>;
  const Index height = std::min(w, to.rows), width = std::min(w, to.cols);
  const FirstLanes<T> down(height), across(width);
  for (Index row = 0; row < to.rows; row += w) {
    for (Index col = 0; col < to.cols; col += w) {
      const Index i = std::min(row, to.rows - height), j = std::min(col, to.cols - width);
      Vec<T> square[w];
      GRAMIAN_UNROLL
      for (Index k = 0; k < w; ++k)
        square[k] = k < width ? down.load(from.at(i, j + k)) : Vec<T>(0);
      transpose<T>(square);
      GRAMIAN_UNROLL
      for (Index k = 0; k < w; ++k) {
        if (k < height) across.store(to.at(i + k, j), square[k]);
      }
    }
  }
}

template <class Source, Real T>
void copy_typed(Matrix<const Source> from, Matrix<T> to) {
  if (to.col_stride == 1 && to.cols >= kLanes<T>) {
    if (from.col_stride == 1) return copy_rows(from, to);
    if (from.row_stride == 1 && to.rows >= kLanes<T>) return copy_transposing(from, to);
  }
  if constexpr (std::is_same_v<Source, T> && kHasMaskedLanes) {
    if (to.col_stride == 1 && std::min(to.rows, to.cols) > 1) {
      if (from.col_stride == 1) return copy_short_rows(from, to);
      if (from.row_stride == 1) return copy_thin_transposing(from, to);
    }
  }
  if (to.cols < kLanes<T>) from = from.transposed(), to = to.transposed();
  for (Index i = 0; i < to.rows; ++i) {
    for (Index j = 0; j < to.cols; ++j) to(i, j) = T(from(i, j));
  }
}

template <Real T>
void copy_block(AnyMatrix from, Matrix<T> to) {
  from.read([&](auto typed) { copy_typed(typed, to); });
}

template <Real T>
void fill_row(Matrix<T> a, Index i, Index begin, Index end, T value) {
  if (a.col_stride != 1 || end - begin < kLanes<T>) {
    for (Index j = begin; j < end; ++j) a(i, j) = value;
    return;
  }
  T* row = a.at(i, 0);
  for (Index j = begin; j < end - kLanes<T>; j += kLanes<T>) store(row + j, Vec<T>(value));
  store(row + end - kLanes<T>, Vec<T>(value));
}

template <Real T>
void zero_outside(Matrix<T> a, Part part, Index begin, Index end) {
  for (Index i = begin; i < end; ++i) {
    if (part == Part::lower) fill_row(a, i, i + 1, a.cols, T{0});
    if (part == Part::upper) fill_row(a, i, 0, std::min(i, a.cols), T{0});
  }
}

// Calls swap(i) for each row in turn, going through memory in the order that suits the layout.
template <Real T, class ForEachRow>
void apply_swaps(Matrix<T> a, std::span<const Index> swaps, const ForEachRow& for_each_row) {
  if (a.col_stride == 1 && a.cols > 1) {
    for_each_row([&](Index i) {
      if (swaps[i] != i) swap_entries(a.at(i, 0), a.at(swaps[i], 0), a.cols);
    });
    return;
  }
  for (Index j = 0; j < a.cols; ++j) {
    for_each_row([&](Index i) { std::swap(a(i, j), a(swaps[i], j)); });
  }
}

}  // namespace

template <Real T>
void copy(AnyMatrix from, Matrix<T> to) {
  if (to.empty() || from == AnyMatrix(to)) return;
  if (to.is_column_major()) from = from.transposed(), to = to.transposed();
  parallel_rows(to.rows, to.cols, [&](Index begin, Index end) {
    copy_block(from.row_range(begin, end), to.row_range(begin, end));
  });
}

template <Real T>
void copy(AnyMatrix from, Matrix<T> to, Part part) {
  if (part == Part::all) return copy(from, to);
  if (from == AnyMatrix(to)) return keep_only(to, part);
  if (to.is_column_major()) from = from.transposed(), to = to.transposed(), part = transposed(part);
  parallel_rows(to.rows, to.cols, [&](Index first, Index last) {
    constexpr Index kBand = 16;
    for (Index begin = first; begin < last; begin += kBand) {
      const Index end = std::min(begin + kBand, last), height = end - begin;
      const Index left = part == Part::lower ? 0 : std::min(begin, to.cols);
      const Index width = (part == Part::lower ? std::min(end, to.cols) : to.cols) - left;
      copy_block(from.block(begin, left, height, width), to.block(begin, left, height, width));
      zero_outside(to, part, begin, end);
    }
  });
}

template <Real T>
void copy_triangle(ConstMatrix<T> from, Matrix<T> to, Part part) {
  if (part == Part::upper) from = from.transposed(), to = to.transposed();
  constexpr Index kBand = std::max<Index>(8, kLanes<T>);
  for (Index begin = 0; begin < to.rows; begin += kBand) {
    const Index end = std::min(begin + kBand, to.rows);
    for (Index i = begin; i < end; ++i) {
      for (Index j = begin; j <= i; ++j) to(i, j) = from(i, j);
    }
    copy(from.rows_from(end).col_range(begin, end), to.rows_from(end).col_range(begin, end));
  }
}

template <Real T>
void fill(Matrix<T> a, std::type_identity_t<T> value) {
  if (a.is_column_major()) a = a.transposed();
  parallel_rows(a.rows, a.cols, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) fill_row(a, i, 0, a.cols, value);
  });
}

template <Real T>
void set_identity(Matrix<T> a) {
  fill(a, 0);
  fill(a.diagonal(), 1);
}

template <Real T>
void keep_only(Matrix<T> a, Part part) {
  if (a.is_column_major()) a = a.transposed(), part = transposed(part);
  parallel_rows(a.rows, a.cols, [&](Index begin, Index end) { zero_outside(a, part, begin, end); });
}

template <Real T>
void mirror_lower(Matrix<T> a) {
  parallel_ranges(a.rows, 64, kWorkPerEntry * double(a.size()), [&](Index begin, Index end) {
    const auto [a00, a01, a10, a11] = a.corner(begin).split(end - begin);
    copy_triangle<T>(a00.transposed(), a00, Part::upper);
    copy(a10.transposed(), a01);
  });
}

template <Real T>
void transpose_in_place(Matrix<T> square) {
  if (square.is_column_major()) square = square.transposed();
  constexpr Index kBlock = 32;
  const Index n = square.rows;
  parallel_ranges(n, kBlock, kWorkPerEntry * double(square.size()), [&](Index begin, Index end) {
    const ScratchMatrix<T> held(kBlock, kBlock);
    for (Index j = begin; j < n; j += kBlock) {
      const Index height = end - begin, width = std::min(kBlock, n - j);
      const Matrix<T> above = square.block(begin, j, height, width);
      const Matrix<T> below = square.block(j, begin, width, height);
      copy_block<T>(above.transposed(), held.block(0, 0, width, height));
      if (j != begin) copy_block<T>(below.transposed(), above);
      copy_block<T>(held.block(0, 0, width, height), below);
    }
  });
}

template <Real T>
void swap_rows(Matrix<T> a, std::span<const Index> swaps, Index first) {
  apply_swaps(a, swaps, [&](const auto& swap) {
    for (Index i = first; i < std::ssize(swaps); ++i) swap(i);
  });
}

template <Real T>
void unswap_rows(Matrix<T> a, std::span<const Index> swaps) {
  apply_swaps(a, swaps, [&](const auto& swap) {
    for (Index i = std::ssize(swaps) - 1; i >= 0; --i) swap(i);
  });
}

template <Real T>
void scale_rows(Matrix<T> a, const T* factors) {
  if (a.is_column_major()) {
    for (Index j = 0; j < a.cols; ++j) {
      for (Index i = 0; i < a.rows; ++i) a(i, j) *= factors[i];
    }
    return;
  }
  for (Index i = 0; i < a.rows; ++i) {
    const T factor = factors[i];
    for (Index j = 0; j < a.cols; ++j) a(i, j) *= factor;
  }
}

bool is_finite(AnyMatrix matrix) {
  if (!matrix.holds<float>() && !matrix.holds<double>()) return true;
  return matrix.write([]<Real T>(Matrix<T> a) {
    if (a.is_column_major()) a = a.transposed();
    std::atomic<bool> finite{true};
    parallel_rows(a.rows, a.cols, [&](Index begin, Index end) {
      bool good = true;
      if (a.has_contiguous_rows() && a.row_stride == a.cols) {
        good = all_finite(a.at(begin, 0), (end - begin) * a.cols);
      } else {
        visit_rows<T>(a, begin, end, [&](Index, const T* row) { good &= all_finite(row, a.cols); });
      }
      if (!good) finite = false;
    });
    return finite.load();
  });
}

#define GRAMIAN_INSTANTIATE(T)                                       \
  template void copy(AnyMatrix, Matrix<T>);                          \
  template void copy(AnyMatrix, Matrix<T>, Part);                    \
  template void copy_triangle(ConstMatrix<T>, Matrix<T>, Part);      \
  template void fill(Matrix<T>, T);                                  \
  template void mirror_lower(Matrix<T>);                             \
  template void set_identity(Matrix<T>);                             \
  template void keep_only(Matrix<T>, Part);                          \
  template void transpose_in_place(Matrix<T>);                       \
  template void swap_rows(Matrix<T>, std::span<const Index>, Index); \
  template void unswap_rows(Matrix<T>, std::span<const Index>);      \
  template void scale_rows(Matrix<T>, const T*);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
