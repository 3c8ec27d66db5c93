#pragma once

#include <new>
#include <vector>

#include "core/workspace.hpp"

namespace gramian {

// Vector loads that straddle two cache lines cost double.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(AlignedAllocator<U>) {}
  T* allocate(std::size_t n) {
    void* const bytes = ::operator new(n * sizeof(T), kAlignment, std::nothrow);
    if (!bytes) throw OutOfMemory(double(n) * sizeof(T));
    return static_cast<T*>(bytes);
  }
  void deallocate(T* p, std::size_t) { ::operator delete(p, kAlignment); }
  bool operator==(const AlignedAllocator&) const = default;
};

// For whatever grows with the data: if memory runs out, the error says how much was needed.
template <class T>
using List = std::vector<T, AlignedAllocator<T>>;

// Models keep their state in these, in float64 whatever the data holds.
using Vector = List<double>;
using Values = std::span<const double>;

struct Range {
  Index begin, end;

  Index size() const { return end - begin; }
};

// A contiguous row-major view.
template <class T>
Matrix<T> as_rows(T* data, Index rows, Index cols) {
  return {data, rows, cols, cols, 1};
}

}  // namespace gramian
