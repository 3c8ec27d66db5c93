#pragma once

#include <optional>

#include "blas/rows.hpp"

namespace gramian {

// The working copy of a reduction. Zeros fill it out to whole vectors both ways, so that the loops
// which read it again and again have no edges.
template <Real T>
class PaddedMatrix {
 public:
  static constexpr Index kUnit = std::max<Index>(8, kLanes<T>);

  PaddedMatrix(Index rows, Index cols)
      : whole(round_up(rows, kUnit), round_up(cols, kUnit)),
        entries(whole.block(0, 0, rows, cols)) {
    fill(whole.rows_from(rows), 0);
    fill(whole.top(rows).cols_from(cols), 0);
  }

  // Copies `part` of A and brings it into a range that is safe to square. Returns the power of two
  // that took, or nothing if an entry is not finite.
  std::optional<T> load(AnyMatrix a, Part part) const {
    copy(a, entries, part);
    const Scratch<T> sizes(entries.rows);
    visit_rows_in_parallel<T>(whole.top(entries.rows), [&](Index i, const T* row) {
      sizes[i] = all_finite(row, whole.cols) ? max_abs(row, whole.cols) : kNaN<T>;
    });
    if (!all_finite(sizes.data(), entries.rows)) return std::nullopt;
    const T largest = max_abs(sizes.data(), entries.rows);
    if (largest > T(0x1p-8) && largest < T(0x1p16)) return T{1};
    const T factor = unit_scale(largest);
    for (Index i = 0; i < entries.rows; ++i) scale(whole.at(i, 0), whole.cols, factor);
    return factor;
  }

  const ScratchMatrix<T> whole;
  const Matrix<T> entries;
};

}  // namespace gramian
