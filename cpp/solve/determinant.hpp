#pragma once

#include <cmath>
#include <numbers>

#include "core/any_matrix.hpp"

namespace gramian {

// mantissa x 2^exponent, so that no product on the way overflows or underflows.
struct Determinant {
  double mantissa = 1;
  Index exponent = 0;

  void multiply(double factor);

  double value() const {
    return exponent == 0 ? mantissa
                         : std::ldexp(mantissa, int(std::clamp<Index>(exponent, -4000, 4000)));
  }
  double sign() const { return mantissa > 0 ? 1 : mantissa < 0 ? -1 : std::abs(mantissa); }
  double log() const {
    if (exponent == 0 || std::isnormal(value())) return std::log(std::abs(value()));
    return std::log(std::abs(mantissa)) + double(exponent) * std::numbers::ln2;
  }
};

// NaN if the matrix is not finite.
template <Real T>
Determinant determinant(AnyMatrix a);

}  // namespace gramian
