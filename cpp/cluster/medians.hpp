#pragma once

#include "cluster/geometry.hpp"

namespace gramian::cluster {

// The weighted median of each column over some rows, which have weight. Where a whole interval is
// a median, this is its middle. `medians` holds guesses at first, and `reaches` how far from them
// to look. Both only save time, and are updated for the next call. Sparse rows use neither.
void find_medians(const PlainRows& x, std::span<const Index> rows, double* medians,
                  double* reaches);

}  // namespace gramian::cluster
