// One pass over the rows of a stored matrix, which multiplies by it, by its transpose, or by both.
#pragma once

#include "iterative/operator.hpp"

namespace gramian {

// Rows for one task, and the columns that they touch.
struct Segment {
  Range rows, span;
};

// The task of a sweep: fills a block with a number for each of some rows, and returns a share of a
// sum. Unless `sums` is null, it adds those multiples of the rows to sums[span].
using SweepStep = FunctionRef<double(Range rows, double* block, double* sums, Index first_column)>;

// Runs `step` over blocks of at most `height` rows. Each segment sums into a vector of its own,
// kept in `partial`, and `image` gets their total.
double sweep_segments(std::span<const Segment> segments, Index height, SweepStep step,
                      std::span<double> image, Vector& partial);

}  // namespace gramian
