#include "solve/pattern.hpp"

#include <atomic>

#include "blas/rows.hpp"

namespace gramian {
namespace {

template <Real T>
T entry(AnyMatrix a, Index i, Index j) {
  return a.read([&](auto typed) { return T(typed(i, j)); });
}

void raise_to(std::atomic<Index>& most, Index value) {
  for (Index seen = most; seen < value && !most.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace

template <Real T>
Band find_band(AnyMatrix a) {
  const Index n = a.rows;
  if (entry<T>(a, n - 1, 0) != 0 && entry<T>(a, 0, n - 1) != 0) return {n - 1, n - 1};
  if (a.as<T>().is_column_major()) {
    const Band mirrored = find_band<T>(a.transposed());
    return {mirrored.above, mirrored.below};
  }

  // Only entries outside the band so far need a look.
  std::atomic<Index> below{entry<T>(a, n - 1, 0) != 0 ? n - 1 : 0}, above{0};
  visit_rows_in_parallel<T>(a, [&](Index i, const T* row) {
    const Index left = i - below, right = i + above + 1;
    if (left > 0 && sum_abs(row, left) != 0) {
      raise_to(below, i - (std::find_if(row, row + i, [](T x) { return x != 0; }) - row));
    }
    if (right < n && sum_abs(row + right, n - right) != 0) {
      Index last = n - 1;
      while (row[last] == 0) --last;
      raise_to(above, last - i);
    }
  });
  return {below, above};
}

template <Real T>
bool may_be_positive_definite(AnyMatrix a) {
  const Index n = a.rows;
  for (Index i = 0; i < n; ++i) {
    if (!(entry<T>(a, i, i) > 0) || entry<T>(a, i, i / 2) != entry<T>(a, i / 2, i)) return false;
  }
  constexpr Index kBlock = 48;
  std::atomic<bool> symmetric{true};
  parallel_ranges(n, kBlock, kWorkPerEntry * double(a.size()), [&](Index begin, Index end) {
    const ScratchMatrix<T> mirror(end - begin, end);
    if (!symmetric) return;
    copy<T>(a.block(0, begin, end, end - begin).transposed(), mirror);
    visit_rows<T>(a.block(begin, 0, end - begin, end), 0, end - begin, [&](Index i, const T* row) {
      add_scaled(mirror.at(i, 0), row, end, T{-1});
      if (sum_abs(mirror.at(i, 0), end) != 0) symmetric = false;
    });
  });
  return symmetric;
}

template <Real T>
void spell_out(AnyMatrix a, Structure structure, Matrix<T> full) {
  if (structure == Structure::diagonal || structure == Structure::tridiagonal) {
    const Index reach = structure == Structure::tridiagonal;
    fill(full, 0);
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = std::max<Index>(i - reach, 0); j <= std::min(i + reach, a.rows - 1); ++j) {
        full(i, j) = entry<T>(a, i, j);
      }
    }
    return;
  }
  copy(a, full, structure == Structure::upper ? Part::upper : Part::lower);
  if (structure == Structure::symmetric || structure == Structure::positive) mirror_lower(full);
}

#define GRAMIAN_INSTANTIATE(T)                          \
  template Band find_band<T>(AnyMatrix);                \
  template bool may_be_positive_definite<T>(AnyMatrix); \
  template void spell_out(AnyMatrix, Structure, Matrix<T>);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
