// What lets one source run on a scalar, for a lone matrix, or on a vector that holds the same
// entry of several matrices. Every operation here rounds alike on both.
#pragma once

#include "simd/vec.hpp"

namespace gramian {

template <class V>
struct LaneTraits {
  using Scalar = typename V::value_type;
  using Mask = typename V::batch_bool_type;
  static constexpr Index count = V::size;
};
template <Real T>
struct LaneTraits<T> {
  using Scalar = T;
  using Mask = bool;
  static constexpr Index count = 1;
};

template <class V>
using ScalarOf = typename LaneTraits<V>::Scalar;
template <class V>
using MaskOf = typename LaneTraits<V>::Mask;
template <class V>
inline constexpr Index kLanesOf = LaneTraits<V>::count;

namespace lanes {

// What max and min make of NaN depends on the instruction set.
using std::abs, std::max, std::min, std::sqrt, std::copysign;
using xsimd::abs, xsimd::max, xsimd::min, xsimd::sqrt, xsimd::copysign;

template <class V>
GRAMIAN_INLINE V select(MaskOf<V> mask, V yes, V no) {
  if constexpr (Real<V>) {
    return mask ? yes : no;
  } else {
    return xsimd::select(mask, yes, no);
  }
}

// Of a positive, normal float64.
template <class V>
GRAMIAN_INLINE V power_of_two_below(V x) {
  constexpr double kExponentBits = std::numeric_limits<double>::infinity();
  if constexpr (Real<V>) {
    return std::bit_cast<V>(std::bit_cast<std::uint64_t>(x) &
                            std::bit_cast<std::uint64_t>(kExponentBits));
  } else {
    return x & V(kExponentBits);
  }
}

// Whether a magnitude is far from both overflow and underflow.
template <class V>
GRAMIAN_INLINE MaskOf<V> is_safe(V magnitude) {
  return (magnitude > V(kSafeMin<ScalarOf<V>>)) & (magnitude < V(kSafeMax<ScalarOf<V>>));
}

template <Real T>
inline bool all_safe(std::span<const T> magnitudes) {
  return std::all_of(magnitudes.begin(), magnitudes.end(), [](T x) { return is_safe(x); });
}

// Bit i is set if the mask holds in lane i.
template <class Mask>
GRAMIAN_INLINE unsigned bits(Mask mask) {
  if constexpr (std::is_same_v<Mask, bool>) {
    return mask;
  } else {
    return unsigned(mask.mask());
  }
}

template <class V>
GRAMIAN_INLINE std::array<ScalarOf<V>, kLanesOf<V>> unpack(V v) {
  if constexpr (Real<V>) {
    return {v};
  } else {
    std::array<ScalarOf<V>, kLanesOf<V>> values;
    store(values.data(), v);
    return values;
  }
}

// 0, 1, 2, ...
template <Real T>
GRAMIAN_INLINE Vec<T> numbers() {
  static constexpr T kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kNumbers);
}

// The mask that holds in one lane only.
template <class V>
GRAMIAN_INLINE MaskOf<V> only(Index lane) {
  if constexpr (Real<V>) {
    return true;
  } else {
    return numbers<ScalarOf<V>>() == V(ScalarOf<V>(lane));
  }
}

}  // namespace lanes
}  // namespace gramian
