// Strided views. A view carries both strides, so transposing or reversing one is free.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <span>
#include <type_traits>

namespace gramian {

using Index = std::int64_t;

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <Real T>
inline constexpr T kEpsilon = std::numeric_limits<T>::epsilon();
template <Real T>
inline constexpr T kLargest = std::numeric_limits<T>::max();
template <Real T>
inline constexpr T kNaN = std::numeric_limits<T>::quiet_NaN();

// Numbers in this range can be multiplied by epsilon, or divided by it, at full precision.
template <Real T>
inline constexpr T kSafeMin = std::numeric_limits<T>::min() / kEpsilon<T>;
template <Real T>
inline constexpr T kSafeMax = 1 / kSafeMin<T>;

constexpr Index ceil_div(Index n, Index step) { return (n + step - 1) / step; }
constexpr Index round_up(Index n, Index step) { return ceil_div(n, step) * step; }
constexpr Index round_down(Index n, Index step) { return n / step * step; }

// The entries of a matrix that an operation reads or writes. A triangle includes its diagonal.
enum class Part { all, lower, upper };

enum class Transpose { no, yes };

constexpr Part transposed(Part part) {
  return part == Part::all ? part : part == Part::lower ? Part::upper : Part::lower;
}

template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;  // in entries

  T& operator()(Index i, Index j) const { return *at(i, j); }
  T* at(Index i, Index j) const { return data + i * row_stride + j * col_stride; }

  Index size() const { return rows * cols; }
  bool empty() const { return rows == 0 || cols == 0; }
  bool has_contiguous_rows() const { return col_stride == 1 || cols == 1; }
  bool has_contiguous_cols() const { return row_stride == 1 || rows == 1; }
  // Whether memory is better walked down the columns than along the rows.
  bool is_column_major() const {
    return rows > 1 && (cols == 1 || std::abs(row_stride) < std::abs(col_stride));
  }

  Matrix block(Index i, Index j, Index height, Index width) const {
    return {at(i, j), height, width, row_stride, col_stride};
  }
  Matrix row_range(Index begin, Index end) const { return block(begin, 0, end - begin, cols); }
  Matrix col_range(Index begin, Index end) const { return block(0, begin, rows, end - begin); }
  Matrix top(Index count) const { return row_range(0, count); }
  Matrix left(Index count) const { return col_range(0, count); }
  Matrix rows_from(Index i) const { return row_range(i, rows); }
  Matrix cols_from(Index j) const { return col_range(j, cols); }
  Matrix row(Index i) const { return row_range(i, i + 1); }
  Matrix col(Index j) const { return col_range(j, j + 1); }
  Matrix corner(Index k) const { return block(k, k, rows - k, cols - k); }
  Matrix diagonal() const { return {data, std::min(rows, cols), 1, row_stride + col_stride, 1}; }

  Matrix transposed() const { return {data, cols, rows, col_stride, row_stride}; }
  Matrix reversed_rows() const { return {at(rows - 1, 0), rows, cols, -row_stride, col_stride}; }
  // Turns an upper triangle into a lower one.
  Matrix reversed() const { return {at(rows - 1, cols - 1), rows, cols, -row_stride, -col_stride}; }

  // The blocks a00, a01, a10, a11, where a00 is k x k.
  std::array<Matrix, 4> split(Index k) const {
    return {top(k).left(k), top(k).cols_from(k), rows_from(k).left(k), corner(k)};
  }

  operator Matrix<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, row_stride, col_stride};
  }
};

// A read-only argument. It takes no part in deducing T, so a mutable view converts to it.
template <class T>
using ConstMatrix = Matrix<const std::type_identity_t<T>>;

template <class T>
Matrix<T> column_view(T* data, Index size) {
  return {data, size, 1, 1, size};
}

}  // namespace gramian
