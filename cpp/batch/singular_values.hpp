// Singular values of a small, well-conditioned triangle whose values are distinct. Anything else
// fails its lane.
//
// After bidiagonalization they are the positive roots of the polynomial p that the recurrence
// p <- x p' - b² p'' builds over the entries b, taken in the order d0, e0, d1, e1, ... It has no
// division and no branch. Its sign changes count the roots above x, so bisection isolates each,
// and Newton's method finishes it.
#pragma once

#include "batch/householder.hpp"

namespace gramian::batch {

// Clears row j beyond the superdiagonal, by a reflection from the right.
template <class V>
GRAMIAN_INLINE V clear_row(Rows<V> a, Index j, MaskOf<V>& passed) {
  V squares(0), v[kMostRows];
  for (Index k = j + 2; k < a.cols; ++k) squares = mul_add(a(j, k), a(j, k), squares);
  const auto h = Reflection<V>::of(a(j, j + 1), squares);
  passed = passed & lanes::is_safe(squares);
  v[j + 1] = V(1);
  for (Index k = j + 2; k < a.cols; ++k) v[k] = a(j, k) * h.scale;

  for (Index i = j + 1; i < a.rows; i += 4) {
    with_constant<4>(a.rows - i, [&]<int Count>() GRAMIAN_INLINE_LAMBDA {
      V w[Count] = {};
      for (Index k = j + 1; k < a.cols; ++k)
        repeat<Count>([&](int r) { w[r] = mul_add(a(i + r, k), v[k], w[r]); });
      repeat<Count>([&](int r) { w[r] *= h.tau; });
      for (Index k = j + 1; k < a.cols; ++k) {
        repeat<Count>([&](int r) { a(i + r, k) = neg_mul_add(w[r], v[k], a(i + r, k)); });
      }
    });
  }
  return h.beta;
}

// The matrix is scaled to this Frobenius norm, which keeps p far from both ends of the range.
inline constexpr double kTop = 0x1p8, kBottom = 0x1p-9;

// Finds the roots that have `ranks` others above them, given the 2n - 1 squared entries.
template <int Count, class V>
GRAMIAN_INLINE void find_roots(std::span<const V> squares, const Vec<double> (&ranks)[Count],
                               Vec<double> (&x)[Count]) {
  using Chunk = Vec<double>;
  using Bits = xsimd::batch<std::uint64_t, Arch>;
  using xsimd::bitwise_cast;

  // Halving bit patterns narrows every root to the same relative width.
  repeat<Count>([&](int k) { x[k] = kBottom; });
  std::uint64_t width = std::bit_cast<std::uint64_t>(kTop) - std::bit_cast<std::uint64_t>(kBottom);
  for (int halving = 0; halving < 19; ++halving) {
    width /= 2;
    Chunk trial[Count], p[Count], before[Count];
    Bits changes[Count] = {};
    repeat<Count>([&](int k) {
      p[k] = trial[k] = bitwise_cast<double>(bitwise_cast<std::uint64_t>(x[k]) + width);
      before[k] = 1;
    });
    for (const V& square : squares) {
      repeat<Count>([&](int k) {
        before[k] = std::exchange(p[k], mul_add(trial[k], p[k], -(Chunk(square) * before[k])));
        changes[k] += bitwise_cast<std::uint64_t>(p[k] ^ before[k]) >> 63;
      });
    }
    // A small integer in the low bits of 2^52 reads as itself.
    repeat<Count>([&](int k) {
      const Chunk above = (bitwise_cast<double>(changes[k]) | Chunk(0x1p52)) - 0x1p52;
      x[k] = xsimd::select(above > ranks[k], trial[k], x[k]);
    });
  }

  constexpr int kNewtonSteps = 4;
  for (int step = 1; step <= kNewtonSteps; ++step) {
    repeat<Count>([&](int k) {
      Chunk p = x[k], before(1), slope(1), slope_before(0);
      for (const V& square : squares) {
        slope_before =
            std::exchange(slope, mul_add(x[k], slope, neg_mul_add(Chunk(square), slope_before, p)));
        before = std::exchange(p, mul_add(x[k], p, -(Chunk(square) * before)));
      }
      const Chunk change = p / slope;
      x[k] -= change;
      if (step < kNewtonSteps) return;
      const auto settled =
          (abs(change) <= x[k] * (16 * kEpsilon<double>)) & lanes::is_safe(abs(slope));
      x[k] = xsimd::select(settled, x[k], Chunk(kNaN<double>));
    });
  }
}

// Writes them to a row, largest first. `r` is destroyed.
template <class V>
GRAMIAN_INLINE MaskOf<V> find_singular_values(Rows<V> r, Rows<V> values, Room<V> room) {
  const Index n = r.rows;
  MaskOf<V> passed(true);
  V squares[2 * kMostRows], total(0);
  const Rows<V> vectors = room.take(n, n);
  for (Index j = 0; j < n; ++j) {
    squares[2 * j] = j > 0 && j + 1 < n ? clear_column(r, j, vectors, passed) : r(j, j);
    squares[2 * j + 1] = j + 2 < n ? clear_row(r, j, passed) : j + 1 < n ? r(j, j + 1) : V(0);
  }
  const std::span<V> entries(squares, 2 * n - 1);
  for (V& entry : entries) total += entry *= entry;
  // The power of two just above the norm, so that scaling is exact.
  const V unit = lanes::power_of_two_below(lanes::sqrt(total)) * (2 / kTop),
          factor = V(1) / (unit * unit);
  for (V& entry : entries) entry *= factor;

  values.for_chunks(0, [&]<int Count>(Index col) GRAMIAN_INLINE_LAMBDA {
    Vec<double> ranks[Count], roots[Count];
    repeat<Count>([&](int k) { ranks[k] = values.columns(col + k * values.kStep); });
    find_roots<Count, V>(entries, ranks, roots);
    repeat<Count>([&](int k) { values.chunk(0, col, k) = roots[k] * Vec<double>(unit); });
  });
  // If n roots are distinct, none has been missed.
  for (Index j = 1; j < n; ++j) passed = passed & (values(0, j) < values(0, j - 1) * (1 - 1e-9));
  return passed & (total > V(1e-100)) & (total < V(1e100));
}

}  // namespace gramian::batch
