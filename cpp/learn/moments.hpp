// The running averages that momentum and Adam keep, for a scalar or a vector of coefficients.
#pragma once

#include "simd/vec.hpp"

namespace gramian {

template <class V, Real T>
GRAMIAN_INLINE V running_average(V past, V latest, T keep) {
  return keep * past + (1 - keep) * latest;
}

// An average that starts from zero has gathered only this share of its weight.
inline double gathered_share(double keep, double steps) { return 1 - std::pow(keep, steps); }

}  // namespace gramian
