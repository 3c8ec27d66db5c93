// Operations on contiguous vectors.
#pragma once

#include <tuple>

#include "simd/shuffle.hpp"

namespace gramian {

// Folds step(accumulator, offset, lanes) over a vector, in four chains to hide the latency.
template <Real T, class Step, class Merge>
GRAMIAN_INLINE Vec<T> fold(Index n, const Step& step, const Merge& merge) {
  constexpr Index w = kLanes<T>;
  Vec<T> s0(0), s1(0), s2(0), s3(0);
  Index i = 0;
  for (; i + 4 * w <= n; i += 4 * w) {
    s0 = step(s0, i, AllLanes<T>{});
    s1 = step(s1, i + w, AllLanes<T>{});
    s2 = step(s2, i + 2 * w, AllLanes<T>{});
    s3 = step(s3, i + 3 * w, AllLanes<T>{});
  }
  for_each_vector<T>(i, n, [&](Index at, auto lanes) { s3 = step(s3, at, lanes); });
  return merge(merge(merge(s0, s1), s2), s3);
}

template <Real T, class Step>
GRAMIAN_INLINE T fold_sum(Index n, const Step& step) {
  return xsimd::reduce_add(fold<T>(n, step, [](Vec<T> a, Vec<T> b) { return a + b; }));
}

template <Real T>
inline T dot(const T* x, const T* y, Index n) {
  return fold_sum<T>(n, [&](Vec<T> sum, Index i, auto lanes) {
    return mul_add(lanes.load(x + i), lanes.load(y + i), sum);
  });
}

// NaN and infinity carry through, so this also tells whether a vector is finite.
template <Real T>
inline T sum_abs(const T* x, Index n) {
  return fold_sum<T>(
      n, [&](Vec<T> sum, Index i, auto lanes) { return sum + xsimd::abs(lanes.load(x + i)); });
}

template <Real T>
inline bool all_finite(const T* x, Index n) {
  return 0 == fold_sum<T>(n, [&](Vec<T> sum, Index i, auto lanes) {
           return mul_add(lanes.load(x + i), Vec<T>(0), sum);
         });
}

// Whether a NaN shows in the result depends on the instruction set.
template <Real T>
inline T max_abs(const T* x, Index n) {
  const auto larger = [](Vec<T> a, Vec<T> b) { return xsimd::max(a, b); };
  return largest_lane<T>(fold<T>(
      n, [&](Vec<T> top, Index i, auto lanes) { return larger(top, abs(lanes.load(x + i))); },
      larger));
}

// The first position that holds ±magnitude, or `otherwise`.
template <Real T>
inline Index find_magnitude(const T* x, Index n, T magnitude, Index otherwise = 0) {
  Index i = 0;
  for (; i + kLanes<T> <= n; i += kLanes<T>) {
    const auto found = (xsimd::abs(load(x + i)) == Vec<T>(magnitude)).mask();
    if (found) return i + std::countr_zero(found);
  }
  for (; i < n; ++i) {
    if (std::abs(x[i]) == magnitude) return i;
  }
  return otherwise;
}

template <Real T>
inline Index argmax_abs(const T* x, Index n) {
  return find_magnitude(x, n, max_abs(x, n));
}

// The power of two that brings `magnitude` into [1, 2), or as near as the exponent range allows.
// Multiplying by it is exact. Zero and non-finite values get 1.
template <Real T>
inline T unit_scale(T magnitude) {
  if (!(magnitude > 0 && magnitude <= kLargest<T>)) return 1;
  constexpr int kMost = std::numeric_limits<T>::max_exponent - 2;
  return std::ldexp(T{1}, std::clamp(-std::ilogb(magnitude), -kMost, kMost));
}

// The Euclidean norm, free of overflow and underflow.
template <Real T>
inline T norm(const T* x, Index n) {
  const T squares = dot(x, x, n);
  if (squares > kSafeMin<T> && squares < kSafeMax<T>) return std::sqrt(squares);
  const T factor = unit_scale(max_abs(x, n));
  return std::sqrt(fold_sum<T>(n,
                               [&](Vec<T> sum, Index i, auto lanes) {
                                 const Vec<T> scaled = lanes.load(x + i) * factor;
                                 return mul_add(scaled, scaled, sum);
                               })) /
         factor;
}

template <Real T>
inline void scale(T* x, Index n, T factor) {
  for_each_vector<T>(0, n,
                     [&](Index i, auto lanes) { lanes.store(x + i, lanes.load(x + i) * factor); });
}

// y += factor x
template <Real T>
inline void add_scaled(T* y, const T* x, Index n, T factor) {
  for_each_vector<T>(0, n, [&](Index i, auto lanes) {
    lanes.store(y + i, mul_add(Vec<T>(factor), lanes.load(x + i), lanes.load(y + i)));
  });
}

// dot and add_scaled for a sparse x, whose entries lie at the positions `at`.
inline double sparse_dot(const double* x, const std::int32_t* at, Index n, const double* y) {
  double even = 0, odd = 0;
  Index e = 0;
  for (; e + 1 < n; e += 2) {
    even = mul_add(x[e], y[at[e]], even);
    odd = mul_add(x[e + 1], y[at[e + 1]], odd);
  }
  return (e < n ? mul_add(x[e], y[at[e]], even) : even) + odd;
}

inline void sparse_add_scaled(double* y, const double* x, const std::int32_t* at, Index n,
                              double factor) {
  Index e = 0;
  // The positions are distinct, which the compiler cannot know.
  for (; e + 4 <= n; e += 4) {
    double &a = y[at[e]], &b = y[at[e + 1]], &c = y[at[e + 2]], &d = y[at[e + 3]];
    std::tie(a, b, c, d) = std::tuple(mul_add(factor, x[e], a), mul_add(factor, x[e + 1], b),
                                      mul_add(factor, x[e + 2], c), mul_add(factor, x[e + 3], d));
  }
  for (; e < n; ++e) y[at[e]] = mul_add(factor, x[e], y[at[e]]);
}

template <Real T>
inline void swap_entries(T* x, T* y, Index n) {
  for_each_vector<T>(0, n, [&](Index i, auto lanes) {
    const Vec<T> first = lanes.load(x + i), second = lanes.load(y + i);
    lanes.store(x + i, second);
    lanes.store(y + i, first);
  });
}

}  // namespace gramian
