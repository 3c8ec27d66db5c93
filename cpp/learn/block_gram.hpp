// The Gram matrix of rows that are made from dense data a block at a time.
#pragma once

#include "core/function_ref.hpp"
#include "data/samples.hpp"

namespace gramian {

// Writes the rows from `first` on to a row-major block, and returns how many of its leading columns
// count. The others are taken as zeros. It is called from any thread.
using LoadBlock = FunctionRef<Index(Index first, Matrix<double> block)>;

// Writes the lower triangle. There is a row for each of X, which comes into the cache ahead of use.
void sum_block_grams(const Samples& x, Matrix<double> gram, LoadBlock load_block);

}  // namespace gramian
