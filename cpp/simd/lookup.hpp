// A table small enough to be read from registers, with another entry for each lane.
#pragma once

#include "simd/vec.hpp"

namespace gramian {

#if GRAMIAN_AVX512
inline constexpr int kLookupBits = 4;
#else
inline constexpr int kLookupBits = 0;  // reading a real table costs more than it saves
#endif

// The entries of `table` that the last kLookupBits bits of each key number.
GRAMIAN_INLINE Vec<double> look_up(const double* table, [[maybe_unused]] Vec<double> keys) {
#if GRAMIAN_AVX512
  return _mm512_permutex2var_pd(load(table), _mm512_castpd_si512(keys), load(table + 8));
#else
  return Vec<double>(*table);
#endif
}

}  // namespace gramian
