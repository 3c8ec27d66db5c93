// Operations across the lanes of vectors, where xsimd's own are slow.
#pragma once

#include "simd/vec.hpp"

namespace gramian {

// Interleaves the first halves of two vectors, or the second halves.
template <bool Second, Real T>
GRAMIAN_INLINE Vec<T> zip(Vec<T> a, Vec<T> b) {
#if GRAMIAN_AVX512
  if constexpr (sizeof(T) == 8) {
    constexpr int h = Second ? 4 : 0;
    const __m512i order = _mm512_setr_epi64(h, h + 8, h + 1, h + 9, h + 2, h + 10, h + 3, h + 11);
    return _mm512_permutex2var_pd(a, order, b);
  } else {
    constexpr int h = Second ? 8 : 0;
    const __m512i order =
        _mm512_setr_epi32(h, h + 16, h + 1, h + 17, h + 2, h + 18, h + 3, h + 19, h + 4, h + 20,
                          h + 5, h + 21, h + 6, h + 22, h + 7, h + 23);
    return _mm512_permutex2var_ps(a, order, b);
  }
#else
  return Second ? xsimd::zip_hi(a, b) : xsimd::zip_lo(a, b);
#endif
}

template <Real T>
GRAMIAN_INLINE void transpose(Vec<T> (&rows)[kLanes<T>]) {
#if GRAMIAN_AVX512 || GRAMIAN_EMULATED_BITS
  // Each perfect shuffle rotates the index by one bit.
  constexpr Index half = kLanes<T> / 2;
  GRAMIAN_UNROLL
  for (Index round = 1; round < kLanes<T>; round *= 2) {
    Vec<T> next[kLanes<T>];
    GRAMIAN_UNROLL
    for (Index i = 0; i < half; ++i) {
      next[2 * i] = zip<false, T>(rows[i], rows[i + half]);
      next[2 * i + 1] = zip<true, T>(rows[i], rows[i + half]);
    }
    GRAMIAN_UNROLL
    for (Index i = 0; i < kLanes<T>; ++i) rows[i] = next[i];
  }
#else
  xsimd::transpose(rows, rows + kLanes<T>);
#endif
}

// A vector of 256 bits whose lanes have the same sum.
#if GRAMIAN_AVX512
GRAMIAN_INLINE __m256d folded(Vec<double> v) {
  return _mm256_add_pd(_mm512_castpd512_pd256(v), _mm512_extractf64x4_pd(v, 1));
}
GRAMIAN_INLINE __m256 folded(Vec<float> v) {
  return _mm256_add_ps(_mm512_castps512_ps256(v), _mm512_extractf32x8_ps(v, 1));
}
#elif GRAMIAN_AVX2
GRAMIAN_INLINE __m256d folded(Vec<double> v) { return v; }
GRAMIAN_INLINE __m256 folded(Vec<float> v) { return v; }
#endif

// The sums of the lanes of four vectors, which together cost little more than one.
template <Real T>
GRAMIAN_INLINE void store_sums(T* sums, Vec<T> v0, Vec<T> v1, Vec<T> v2, Vec<T> v3) {
#if GRAMIAN_AVX2 || GRAMIAN_AVX512
  const auto a = folded(v0), b = folded(v1), c = folded(v2), d = folded(v3);
  if constexpr (sizeof(T) == 8) {
    const __m256d ab = _mm256_add_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
    const __m256d cd = _mm256_add_pd(_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d));
    _mm256_storeu_pd(
        sums, _mm256_add_pd(_mm256_permute2f128_pd(ab, cd, 0x21), _mm256_blend_pd(ab, cd, 0b1100)));
  } else {
    const __m256 halves = _mm256_hadd_ps(_mm256_hadd_ps(a, b), _mm256_hadd_ps(c, d));
    _mm_storeu_ps(sums,
                  _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1)));
  }
#else
  for (const Vec<T>& v : {v0, v1, v2, v3}) *sums++ = xsimd::reduce_add(v);
#endif
}

// Whether a NaN shows in the result depends on the instruction set.
template <Real T>
GRAMIAN_INLINE T largest_lane(Vec<T> v) {
#if GRAMIAN_AVX512
  if constexpr (sizeof(T) == 8) {
    return _mm512_reduce_max_pd(v);
  } else {
    return _mm512_reduce_max_ps(v);
  }
#else
  return xsimd::reduce_max(v);
#endif
}

}  // namespace gramian
