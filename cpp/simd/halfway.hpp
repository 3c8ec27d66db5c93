#pragma once

#include "simd/vec.hpp"

namespace gramian {

// Halfway between the bit patterns of two positive numbers. Bisection by this finds tiny values as
// quickly and as accurately as large ones.
GRAMIAN_INLINE Vec<double> halfway(Vec<double> low, Vec<double> high) {
  using xsimd::bitwise_cast;
  return bitwise_cast<double>(
      (bitwise_cast<std::uint64_t>(low) + bitwise_cast<std::uint64_t>(high)) >> 1);
}

}  // namespace gramian
