// Within a panel the trailing matrix stays as it was, less Σ (v wᵀ + w vᵀ). So each column reads
// one triangle once, for its product with v, and each panel updates it by one matrix product.
#include "spectral/tridiagonal.hpp"

#include "core/cancellation.hpp"
#include "simd/tuning.hpp"
#include "spectral/panel.hpp"

namespace gramian {
namespace {

constexpr int kRows = kVectorRegisters / 4;

// Adds to y the share of A v that comes from kRows rows of the upper triangle, from row i on.
template <Real T>
GRAMIAN_INLINE void add_rows(ConstMatrix<T> a, Index i, const T* v, T* y) {
  using V = Vec<T>;
  const T* const rows = a.at(i, 0);
  V dots[kRows], factors[kRows];
  repeat<kRows>([&](int r) { dots[r] = V(0), factors[r] = V(v[i + r]); });
  const auto step = [&](Index j, auto on_diagonal) GRAMIAN_INLINE_LAMBDA {
    const V v_part = load(v + j), column = lanes::numbers<T>() + T(j - i);
    V sum = load(y + j);
    repeat<kRows>([&](int r) GRAMIAN_INLINE_LAMBDA {
      V entries = load(rows + r * a.row_stride + j);
      if (on_diagonal) entries = select(column >= V(T(r)), entries, V(0));
      dots[r] = mul_add(entries, v_part, dots[r]);
      if (on_diagonal) entries = select(column > V(T(r)), entries, V(0));
      sum = mul_add(entries, factors[r], sum);
    });
    store(y + j, sum);
  };
  Index j = round_down(i, kLanes<T>);
  for (; j < i + kRows; j += kLanes<T>) step(j, std::true_type{});
  for (; j < a.cols; j += kLanes<T>) step(j, std::false_type{});
  T sums[kRows];
  for (int r = 0; r < kRows; r += 4)
    store_sums(sums + r, dots[r], dots[r + 1], dots[r + 2], dots[r + 3]);
  for (int r = 0; r < kRows; ++r) y[i + r] += sums[r];
}

// y = A v from index `first` on, where v is zero before it. `shares` is room for the tasks' sums.
template <Real T>
void multiply_symmetric(ConstMatrix<T> a, Index first, const T* v, T* y, Matrix<T> shares) {
  const Index begin = round_down(first, kRows), rest = a.rows - begin;
  const Index parts = tuning::reduction_parts<T>(rest * rest / 2);
  // Parts of equal area.
  const auto edge = [&](Index k) {
    const double below = double(rest) * std::sqrt(1 - double(k) / double(parts));
    return k == 0 ? begin : a.rows - round_down(Index(below), kRows);
  };
  parallel_for(parts, parts > 1 ? kParallelWork : 0, [&](Index k) {
    const Index top = edge(k), end = edge(k + 1);
    T* const sum = k == 0 ? y : shares.at(k - 1, 0);
    std::fill(sum + round_down(top, kLanes<T>), sum + a.cols, T{0});
    // Going back and forth starts each pass on what the last one left in the cache.
    for (Index i = top; i < end; i += kRows)
      add_rows(a, first % 2 ? i : top + end - kRows - i, v, sum);
  });
  for (Index k = 1; k < parts; ++k)
    add_scaled(y + edge(k), shares.at(k - 1, edge(k)), a.cols - edge(k), T{1});
}

}  // namespace

template <Real T>
void reduce_to_tridiagonal(const PaddedMatrix<T>& padded, double* diagonal, double* offdiagonal,
                           T* taus) {
  const Matrix<T> a = padded.entries;
  const Index n = a.rows, width = tuning::tridiagonal_panel_width(n), length = padded.whole.cols;
  // The rows v₀, w₀, v₁, w₁, ..., and the same with each pair swapped.
  const ScratchMatrix<T> pairs(2 * width, length), swapped(2 * width, length);
  const ScratchMatrix<T> shares(tuning::reduction_parts<T>(length * length / 2) - 1, length);
  const Scratch<T> overlaps(2 * width);

  for (Index begin = 0; begin < n; begin += width, checkpoint()) {
    const Index end = std::min(begin + width, n);
    for (Index k = begin; k < end; ++k) {
      const Index held = 2 * (k - begin), first = k + 1;
      T *const row = a.at(k, 0), *const v = pairs.at(held, 0), *const w = pairs.at(held + 1, 0);
      subtract_rows(row, entries_of(row), pairs.top(held), swapped.at(0, k), swapped.row_stride, k);
      diagonal[k] = row[k];
      if (first == n) break;
      const Reflection<T> h = reflect_from(row, first, length, v);
      offdiagonal[k] = h.beta, taus[k] = h.tau;

      // The product starts at a whole group of rows, where v must be zero too.
      if (kRows > kLanes<T>) std::fill(v + round_down(first, kRows), v + first, T{0});
      multiply_symmetric<T>(padded.whole, first, v, w, shares);
      dot_rows(overlaps.data(), swapped.top(held), v, first);
      subtract_rows(w, entries_of(w), pairs.top(held), overlaps.data(), 1, first);
      const Index aligned = round_down(first, kLanes<T>);
      const Vec<T> pull(-h.tau * h.tau / 2 * dot(w + aligned, v + aligned, length - aligned));
      for (Index j = aligned; j < length; j += kLanes<T>) {
        const Vec<T> v_part = load(v + j), w_part = mul_add(v_part, pull, load(w + j) * h.tau);
        store(w + j, w_part), store(swapped.at(held, j), w_part);
        store(row + j, v_part), store(swapped.at(held + 1, j), v_part);
      }
    }
    if (end == n) break;
    subtract_product(a.corner(end), pairs.col_range(end, n).transposed(), swapped.col_range(end, n),
                     Part::upper);
  }
}

template void reduce_to_tridiagonal(const PaddedMatrix<float>&, double*, double*, float*);
template void reduce_to_tridiagonal(const PaddedMatrix<double>&, double*, double*, double*);

}  // namespace gramian
