#pragma once

#include "data/samples.hpp"

namespace gramian {

// The rows that lie thousands of typical distances from the middle of some column, as a code such
// as 999999999 for "unknown" does. They own that column's mean and variance. Data without any costs
// next to nothing.
std::vector<Index> find_wild_rows(const Samples& x, const ColumnSummary& summary);

}  // namespace gramian
