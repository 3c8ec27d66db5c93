// The vector type, and the few operations that xsimd lacks or that must also work on a scalar.
// Builds turn contraction off, so a product is fused exactly where `mul_add` says so, and code
// written for "a scalar or a vector" gives the same bits on both.
#pragma once

#include <bit>
#include <cmath>
#include <utility>
#include <xsimd/xsimd.hpp>

#include "core/matrix.hpp"

#if defined(_MSC_VER) && !defined(__clang__)
#define GRAMIAN_INLINE __forceinline
#define GRAMIAN_INLINE_LAMBDA [[msvc::forceinline]]
#define GRAMIAN_NOINLINE __declspec(noinline)
#define GRAMIAN_UNROLL
#elif defined(GRAMIAN_EMULATED_BITS)
// Each operation is a loop here, and inlining them all would take minutes to compile.
#define GRAMIAN_INLINE inline
#define GRAMIAN_INLINE_LAMBDA
#define GRAMIAN_NOINLINE
#define GRAMIAN_UNROLL
#else
#define GRAMIAN_INLINE inline __attribute__((always_inline))
#define GRAMIAN_INLINE_LAMBDA __attribute__((always_inline))
#define GRAMIAN_NOINLINE __attribute__((noinline))
// Unrolls a loop of constant length early enough for its arrays to live in registers.
#define GRAMIAN_UNROLL _Pragma("GCC unroll 16")
#endif

#if defined(GRAMIAN_EMULATED_BITS)
#elif XSIMD_WITH_AVX512F
#define GRAMIAN_AVX512 1
#elif XSIMD_WITH_AVX2
#define GRAMIAN_AVX2 1
#elif XSIMD_WITH_NEON64
#define GRAMIAN_NEON 1
#endif

#if GRAMIAN_NEON
// xsimd only approximates these in float32, as 32-bit Arm must.
namespace xsimd::kernel {
template <>
inline batch<float, default_arch> div(const batch<float, default_arch>& a,
                                      const batch<float, default_arch>& b,
                                      requires_arch<neon>) noexcept {
  return vdivq_f32(a, b);
}
template <>
inline batch<float, default_arch> sqrt(const batch<float, default_arch>& a,
                                       requires_arch<neon>) noexcept {
  return vsqrtq_f32(a);
}
}  // namespace xsimd::kernel
#endif

namespace gramian {

#if defined(GRAMIAN_EMULATED_BITS)
using Arch = xsimd::emulated<GRAMIAN_EMULATED_BITS>;
#else
using Arch = xsimd::default_arch;
#endif

#if GRAMIAN_AVX512 || GRAMIAN_AVX2 || GRAMIAN_NEON
inline constexpr bool kHasFma = true;
#else
inline constexpr bool kHasFma = false;
#endif

#if GRAMIAN_AVX512 || GRAMIAN_NEON || GRAMIAN_EMULATED_BITS
inline constexpr int kVectorRegisters = 32;
#else
inline constexpr int kVectorRegisters = 16;
#endif

#if GRAMIAN_AVX512 || GRAMIAN_AVX2
inline constexpr bool kHasMaskedLanes = true;
#else
inline constexpr bool kHasMaskedLanes = false;
#endif

template <Real T>
using Vec = xsimd::batch<T, Arch>;
template <Real T>
inline constexpr Index kLanes = Vec<T>::size;

// a b + c
template <class V>
GRAMIAN_INLINE V mul_add(V a, V b, V c) {
  if constexpr (!kHasFma) {
    return a * b + c;
  } else if constexpr (Real<V>) {
    return std::fma(a, b, c);
  } else {
    return xsimd::fma(a, b, c);
  }
}

// c - a b. xsimd's own does not fuse on NEON.
template <class V>
GRAMIAN_INLINE V neg_mul_add(V a, V b, V c) {
#if GRAMIAN_AVX512 || GRAMIAN_AVX2
  if constexpr (!Real<V>) return xsimd::fnma(a, b, c);
#endif
  return kHasFma ? mul_add<V>(-a, b, c) : c - a * b;
}

template <Real T>
GRAMIAN_INLINE Vec<T> load(const T* from) {
  return Vec<T>::load_unaligned(from);
}

template <Real T>
GRAMIAN_INLINE void store(T* to, Vec<T> v) {
  v.store_unaligned(to);
}

template <Real T, class Source>
GRAMIAN_INLINE Vec<T> load_as(const Source* from) {
  if constexpr (std::is_same_v<T, Source>) {
    return load(from);
#if GRAMIAN_AVX2
  } else if constexpr (std::is_same_v<T, double> && std::is_same_v<Source, float>) {
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#elif GRAMIAN_AVX512
  } else if constexpr (std::is_same_v<T, double> && std::is_same_v<Source, float>) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#endif
  } else {
    T lanes[kLanes<T>];
    for (Index i = 0; i < kLanes<T>; ++i) lanes[i] = T(from[i]);
    return load(lanes);
  }
}

// AddressSanitizer cannot see a masked move, so under it the last entry is also read alone.
template <Real T>
GRAMIAN_INLINE void check_extent([[maybe_unused]] const T* first, [[maybe_unused]] Index count) {
#if defined(__SANITIZE_ADDRESS__)
  if (count <= 0) return;
  [[maybe_unused]] const volatile T last = first[std::min(count, kLanes<T>) - 1];
#endif
}

// Loads and stores of the first `count` lanes that touch no memory beyond them. The other lanes
// load as zero.
template <Real T>
class FirstLanes {
 public:
#if GRAMIAN_AVX512
  explicit FirstLanes(Index count) : mask_((1u << count) - 1) {}
  GRAMIAN_INLINE Vec<T> load(const T* from) const {
    check_extent(from, std::bit_width(mask_));
    if constexpr (sizeof(T) == 8) {
      return _mm512_maskz_loadu_pd(__mmask8(mask_), from);
    } else {
      return _mm512_maskz_loadu_ps(__mmask16(mask_), from);
    }
  }
  GRAMIAN_INLINE void store(T* to, Vec<T> v) const {
    check_extent(to, std::bit_width(mask_));
    if constexpr (sizeof(T) == 8) {
      _mm512_mask_storeu_pd(to, __mmask8(mask_), v);
    } else {
      _mm512_mask_storeu_ps(to, __mmask16(mask_), v);
    }
  }

 private:
  unsigned mask_;
#elif GRAMIAN_AVX2
  explicit FirstLanes(Index count) : count_(count) {}
  GRAMIAN_INLINE Vec<T> load(const T* from) const {
    check_extent(from, count_);
    const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(int(count_ * sizeof(T) / 4)),
                                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    if constexpr (sizeof(T) == 8) {
      return _mm256_maskload_pd(from, mask);
    } else {
      return _mm256_maskload_ps(from, mask);
    }
  }
  // In halves, quarters and eighths: a masked store takes tens of cycles on AMD.
  GRAMIAN_INLINE void store(T* to, Vec<T> v) const {
    if (count_ == kLanes<T>) return v.store_unaligned(to);
    const __m256 whole = xsimd::bitwise_cast<float>(v);
    const Index bytes = count_ * sizeof(T);
    char* out = reinterpret_cast<char*>(to);
    __m128i rest = _mm_castps_si128(_mm256_castps256_ps128(whole));
    if (bytes & 16) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(out), rest);
      rest = _mm_castps_si128(_mm256_extractf128_ps(whole, 1));
    }
    if (bytes & 8) {
      _mm_storeu_si64(out + (bytes & 16), rest);
      rest = _mm_unpackhi_epi64(rest, rest);
    }
    if constexpr (sizeof(T) == 4) {
      if (bytes & 4) to[count_ - 1] = _mm_cvtss_f32(_mm_castsi128_ps(rest));
    }
  }

 private:
  Index count_;
#else
  explicit FirstLanes(Index count) : count_(count) {}
  GRAMIAN_INLINE Vec<T> load(const T* from) const {
    T lanes[kLanes<T>];
    for (Index i = 0; i < kLanes<T>; ++i) lanes[i] = i < count_ ? from[i] : T{0};
    return gramian::load(lanes);
  }
  GRAMIAN_INLINE void store(T* to, Vec<T> v) const {
    T lanes[kLanes<T>];
    gramian::store(lanes, v);
    for (Index i = 0; i < kLanes<T>; ++i) {
      if (i < count_) to[i] = lanes[i];
    }
  }

 private:
  Index count_;
#endif
};

// The first `count` entries, converted, and zeros.
template <Real T, class Source>
GRAMIAN_INLINE Vec<T> load_first(const Source* from, Index count) {
  if constexpr (std::is_same_v<T, Source>) {
    return FirstLanes<T>(count).load(from);
  } else {
    Source wide[kLanes<Source>];
    store(wide, FirstLanes<Source>(count).load(from));
    return load_as<T>(wide);
  }
}

// The same interface for a whole vector, so that a loop body serves its remainder too.
template <Real T>
struct AllLanes {
  GRAMIAN_INLINE Vec<T> load(const T* from) const { return gramian::load(from); }
  GRAMIAN_INLINE void store(T* to, Vec<T> v) const { gramian::store(to, v); }
};

// Calls body(offset, lanes) for each vector of [begin, end).
template <Real T, class Body>
GRAMIAN_INLINE void for_each_vector(Index begin, Index end, const Body& body) {
  Index i = begin;
  for (; i + kLanes<T> <= end; i += kLanes<T>) body(i, AllLanes<T>{});
  if (i < end) body(i, FirstLanes<T>(end - i));
}

GRAMIAN_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

// Calls body(k) for k in [0, Count), unrolled.
template <int Count, class Body>
GRAMIAN_INLINE void repeat(const Body& body) {
  GRAMIAN_UNROLL
  for (int k = 0; k < Count; ++k) body(k);
}

// Calls body.template operator()<n>() for a run-time n in [1, Most].
template <int Most, class Body>
GRAMIAN_INLINE void with_constant(Index n, const Body& body) {
  if constexpr (Most > 1) {
    if (n < Most) return with_constant<Most - 1>(n, body);
  }
  body.template operator()<Most>();
}

}  // namespace gramian
