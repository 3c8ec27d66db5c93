// The vector loops that the clustering kernels share.
#pragma once

#include <stdexcept>

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "cluster/geometry.hpp"
#include "simd/lanes.hpp"

namespace gramian::cluster {

template <Metric M, class V>
GRAMIAN_INLINE V add_term(V sum, V difference) {
  if constexpr (M == Metric::squared) {
    return mul_add(difference, difference, sum);
  } else {
    return sum + lanes::abs(difference);
  }
}

// Calls body.template operator()<metric>().
template <class Body>
GRAMIAN_INLINE decltype(auto) with_metric(Metric metric, const Body& body) {
  if (metric == Metric::squared) return body.template operator()<Metric::squared>();
  return body.template operator()<Metric::manhattan>();
}

// Calls body(offset, entries as float64, lanes) for each vector of a row.
template <Real T, class Body>
GRAMIAN_INLINE void for_each_widened(const T* row, Index n, const Body& body) {
  Index c = 0;
  for (; c + kLanes<double> <= n; c += kLanes<double>) {
    body(c, load_as<double>(row + c), AllLanes<double>{});
  }
  if (c < n) body(c, load_first<double>(row + c, n - c), FirstLanes<double>(n - c));
}

// Puts up to as many entries into the frame as its origin has. They start at the start of a row.
template <Real From, Real To>
void shift_and_round(const From* from, const Frame& frame, Index n, To* to) {
  const double *const origin = frame.origin.data(), scale = frame.scale;
  for (Index e = 0; e < n; ++e) to[e] = To((from[e] - origin[e]) * scale);
}

// Asks for the start of a dense row, or of the last if there is no such row.
GRAMIAN_INLINE void prefetch_row(const PlainRows& x, Index i) {
  if (x.is_sparse()) return;
  const Index bytes = x.cols * item_size(x.dense.dtype);
  const char* const row = static_cast<const char*>(x.dense.data) + std::min(i, x.rows - 1) * bytes;
  prefetch(row), prefetch(row + std::min(bytes - 1, kCacheLine));
}

inline void require_finite(const Samples& x) {
  if (x.is_sparse() ? all_finite(x.values + x.starts[0], x.entries()) : is_finite(x.dense)) return;
  throw std::invalid_argument("Input X contains NaN or infinity.");
}

}  // namespace gramian::cluster
