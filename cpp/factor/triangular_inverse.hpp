// The inverse of a triangle, a band of rows at a time. The zeros that a band of the identity starts
// or ends with stay zero, which saves two thirds of the work.
#pragma once

#include "blas/copy.hpp"
#include "blas/trsm.hpp"
#include "core/thread_pool.hpp"
#include "simd/tuning.hpp"

namespace gramian {

// Writes T⁻¹ to a row-major matrix, and calls then(band, begin) for each finished band of rows.
template <Real T, class Then>
void invert_by_bands(Triangle<T> t, Matrix<T> inverse, const Then& then) {
  const Index n = t.size();
  const Index height = round_up(std::clamp<Index>(n / 8, 48, 480), tuning::kTileCols<T>);
  parallel_ranges(n, height, 2.0 * double(n) * double(n * n), [&](Index begin, Index end) {
    const Matrix<T> band = inverse.row_range(begin, end);
    fill(band, 0);
    fill(band.cols_from(begin).diagonal(), 1);
    const Index first = t.part == Part::upper ? begin : 0, last = t.part == Part::upper ? n : end;
    solve_from_right(t.range(first, last), band.col_range(first, last));
    then(band, begin);
  });
}

}  // namespace gramian
