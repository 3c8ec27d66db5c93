// Views of the caller's arrays, whose element type is known only at run time. Kernels convert
// while they copy, so a float32 or integer input never costs a pass of its own.
#pragma once

#include "core/matrix.hpp"

namespace gramian {

enum class Dtype { float32, float64, int32, int64 };

template <class T>
inline constexpr Dtype kDtype =
    std::is_floating_point_v<T> ? (sizeof(T) == 4 ? Dtype::float32 : Dtype::float64)
                                : (sizeof(T) == 4 ? Dtype::int32 : Dtype::int64);

constexpr Index item_size(Dtype dtype) {
  return dtype == Dtype::float32 || dtype == Dtype::int32 ? 4 : 8;
}

struct AnyMatrix {
  void* data = nullptr;
  Dtype dtype = Dtype::float64;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;  // in entries

  AnyMatrix() = default;
  AnyMatrix(void* first, Dtype type, Index height, Index width, Index row_step, Index col_step)
      : data(first),
        dtype(type),
        rows(height),
        cols(width),
        row_stride(row_step),
        col_stride(col_step) {}
  template <class T>
  AnyMatrix(Matrix<T> a)
      : AnyMatrix(const_cast<std::remove_const_t<T>*>(a.data), kDtype<T>, a.rows, a.cols,
                  a.row_stride, a.col_stride) {}

  bool operator==(const AnyMatrix&) const = default;

  template <class T>
  bool holds() const {
    return dtype == kDtype<T>;
  }
  template <class T>
  Matrix<T> as() const {
    return {static_cast<T*>(data), rows, cols, row_stride, col_stride};
  }
  // Calls `use` with the typed, read-only view.
  template <class Use>
  decltype(auto) read(Use&& use) const {
    if (dtype == Dtype::float64) return use(as<const double>());
    if (dtype == Dtype::float32) return use(as<const float>());
    if (dtype == Dtype::int32) return use(as<const std::int32_t>());
    return use(as<const std::int64_t>());
  }
  // Calls `use` with the typed view of a result, which is never of integers.
  template <class Use>
  decltype(auto) write(Use&& use) const {
    return dtype == Dtype::float64 ? use(as<double>()) : use(as<float>());
  }

  Index size() const { return rows * cols; }
  // Whether the entries lie side by side, row after row.
  bool is_one_run() const {
    return (col_stride == 1 || cols == 1) && (row_stride == cols || rows == 1);
  }
  AnyMatrix shifted(Index entries) const {
    AnyMatrix moved = *this;
    moved.data = static_cast<char*>(data) + entries * item_size(dtype);
    return moved;
  }
  AnyMatrix block(Index i, Index j, Index height, Index width) const {
    return {shifted(i * row_stride + j * col_stride).data,
            dtype,
            height,
            width,
            row_stride,
            col_stride};
  }
  AnyMatrix row_range(Index begin, Index end) const { return block(begin, 0, end - begin, cols); }
  AnyMatrix transposed() const { return {data, dtype, cols, rows, col_stride, row_stride}; }
};

// Matrices of one shape along any number of leading axes. A lone matrix is a stack of one.
struct Stack {
  struct Axis {
    Index size, stride;
  };

  AnyMatrix first;
  std::span<const Axis> axes;  // slowest first; a stride of zero broadcasts

  Index count() const {
    Index total = 1;
    for (const Axis& axis : axes) total *= axis.size;
    return total;
  }
  Index offset(Index index) const {
    if (axes.empty()) return 0;
    Index entries = 0;
    for (std::size_t k = axes.size() - 1; k > 0; --k) {
      entries += index % axes[k].size * axes[k].stride;
      index /= axes[k].size;
    }
    return entries + index * axes[0].stride;
  }
  AnyMatrix operator[](Index index) const { return first.shifted(offset(index)); }
  Stack transposed() const { return {first.transposed(), axes}; }
};

}  // namespace gramian
