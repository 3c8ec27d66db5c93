#pragma once

#include "blas/vector.hpp"

namespace gramian {

// The plane rotation that takes (f, g) to (length, 0).
struct Rotation {
  double cosine, sine, length;

  static GRAMIAN_INLINE Rotation of(double f, double g) {
    const double squares = mul_add(f, f, g * g);
    if (squares > kSafeMin<double> && squares < kSafeMax<double>) {
      // The division does not wait for the square root.
      const double length = std::sqrt(squares), inverse = 1 / squares;
      return {f * inverse * length, g * inverse * length, length};
    }
    const double length = std::hypot(f, g);
    return length > 0 ? Rotation{f / length, g / length, length} : Rotation{1, 0, 0};
  }

  // Rotates two contiguous rows.
  template <Real T>
  GRAMIAN_INLINE void apply(Matrix<T> a, Index i, Index j) const {
    const Vec<T> c{T(cosine)}, s{T(sine)};
    T *const x = a.at(i, 0), *const y = a.at(j, 0);
    for_each_vector<T>(0, a.cols, [&](Index k, auto lanes) GRAMIAN_INLINE_LAMBDA {
      const Vec<T> first = lanes.load(x + k), second = lanes.load(y + k);
      lanes.store(x + k, mul_add(c, first, s * second));
      lanes.store(y + k, neg_mul_add(s, first, c * second));
    });
  }
};

}  // namespace gramian
