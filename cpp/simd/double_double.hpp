// Sums of products carried in twice the working precision, as a value and its rounding error.
#pragma once

#include "simd/vec.hpp"

namespace gramian {

// The exact error of `product`, the rounded value of a b.
template <Real T>
GRAMIAN_INLINE Vec<T> product_error(Vec<T> a, Vec<T> b, Vec<T> product) {
  if constexpr (kHasFma) {
    return xsimd::fms(a, b, product);
  } else {
    // Dekker: halves of the significands multiply exactly.
    const auto upper_half = [](Vec<T> x) {
      const Vec<T> spread = x * T(sizeof(T) == 8 ? 0x1p27 + 1 : 0x1p12 + 1);
      return spread - (spread - x);
    };
    const Vec<T> a1 = upper_half(a), a0 = a - a1, b1 = upper_half(b), b0 = b - b1;
    return ((a1 * b1 - product) + a1 * b0 + a0 * b1) + a0 * b0;
  }
}

// V is a scalar or a vector.
template <class V>
struct DoubleDouble {
  V high = V(0), low = V(0);

  // Knuth's two-sum.
  GRAMIAN_INLINE void add(V value, V error = V(0)) {
    const V sum = high + value, taken = sum - high;
    low += ((high - (sum - taken)) + (value - taken)) + error;
    high = sum;
  }
  GRAMIAN_INLINE void add_product(V a, V b) {
    const V product = a * b;
    add(product, product_error(a, b, product));
  }
  GRAMIAN_INLINE void add_product(V a, DoubleDouble b) {
    const V product = a * b.high;
    add(product, mul_add(a, b.low, product_error(a, b.high, product)));
  }
  // After cancellation the error may outweigh the value; this restores their order.
  GRAMIAN_INLINE DoubleDouble normalized() const {
    DoubleDouble result{high, V(0)};
    result.add(low);
    return result;
  }
  GRAMIAN_INLINE V rounded() const { return high + low; }
};

}  // namespace gramian
