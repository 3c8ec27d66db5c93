// Temporary storage. Each thread has an arena that it uses as a stack, so a call of ordinary size
// meets neither the allocator nor a page fault. What does not fit comes from the heap.
#pragma once

#include <cstddef>
#include <new>

#include "core/matrix.hpp"

namespace gramian {

inline constexpr Index kCacheLine = 64;

struct OutOfMemory : std::bad_alloc {
  explicit OutOfMemory(double needed) : bytes(needed) {}
  double bytes;
};

// Uninitialized bytes, aligned to a cache line. It must be destroyed by the thread that made it.
class ScratchBytes {
 public:
  ScratchBytes(Index rows, Index bytes_per_row);
  ~ScratchBytes();
  ScratchBytes(const ScratchBytes&) = delete;
  ScratchBytes& operator=(const ScratchBytes&) = delete;

  void* bytes() const { return bytes_; }

 private:
  struct Arena;
  std::byte* bytes_;
  Arena* arena_ = nullptr;  // null for a block on the heap
  ScratchBytes* below_ = nullptr;
  std::byte* end_ = nullptr;
};

template <class T>
class Scratch : ScratchBytes, public std::span<T> {
 public:
  explicit Scratch(Index count)
      : ScratchBytes(count, sizeof(T)), std::span<T>(static_cast<T*>(bytes()), count) {}
  Scratch(Index count, T value) : Scratch(count) { std::fill_n(this->data(), count, value); }

  Matrix<T> column() const { return column_view(this->data(), Index(this->size())); }
};

enum class Order { row_major, column_major };

// Every row (or column) starts on a cache line. Long ones span an odd number of lines, so that
// walking across them uses every set of the cache.
template <class T>
constexpr Index padded_stride(Index length) {
  constexpr Index per_line = kCacheLine / sizeof(T);
  const Index lines = ceil_div(length, per_line);
  return (lines < 8 ? lines : lines | 1) * per_line;
}

template <class T>
class ScratchMatrix : ScratchBytes, public Matrix<T> {
 public:
  ScratchMatrix(Index height, Index width, Order order = Order::row_major)
      : ScratchMatrix(height, width, order == Order::row_major,
                      stride_for(order == Order::row_major ? width : height)) {}

  Matrix<T> view() const { return *this; }

 private:
  // Padding very short rows would multiply the memory of a long, thin matrix.
  static Index stride_for(Index length) { return length < 3 ? length : padded_stride<T>(length); }

  ScratchMatrix(Index height, Index width, bool by_rows, Index stride)
      : ScratchBytes(by_rows ? height : width, stride * Index(sizeof(T))),
        Matrix<T>{static_cast<T*>(bytes()), height, width, by_rows ? stride : 1,
                  by_rows ? 1 : stride} {}
};

}  // namespace gramian
