// A few samples, ready to be measured against others. Both sides of a kernel matrix pass through
// here, so a pair gets the same bits whichever side each of its samples is on.
#pragma once

#include "data/samples.hpp"
#include "similarity/kernel.hpp"

namespace gramian {

// A distance is the sum of two sizes, less what the samples share. If it is under this part of that
// sum, ten bits have cancelled, and it is summed again from the differences.
inline constexpr double kCancelled = 0x1p-10;
// Samples that close are nearly of one size, so a distance above this part of either size is sound.
inline constexpr double kSuspect = 2.5 * kCancelled;

// Some rows of X: those that are `chosen`, in that order, or with none chosen all of them.
struct Selection {
  Selection(const Samples& all, std::span<const Index> picks = {}) : x(all), chosen(picks) {}

  Index size() const { return chosen.empty() ? x.rows : std::ssize(chosen); }
  Index operator[](Index i) const { return chosen.empty() ? i : chosen[i]; }
  Selection part(Range range) const {
    if (chosen.empty()) return {x.row_range(range)};
    return {x, chosen.subspan(range.begin, range.size())};
  }

  Samples x;
  std::span<const Index> chosen;
};

// The size of a sample is its measure against zero; under a cosine, it is always 1.
// Both constructors throw std::invalid_argument for NaN, infinity, or a size that overflows.
struct DenseBand {
  // Subtracts `origin`, unless that is empty.
  DenseBand(const Kernel& kernel, const Selection& samples, Values origin);

  ScratchMatrix<double> rows;
  Scratch<double> sizes;
};

struct SparseBand {
  SparseBand(const Kernel& kernel, const Selection& samples);

  Scratch<Index> starts;
  Scratch<std::int32_t> columns;
  Scratch<double> values, sizes;
};

// diagonal[i] = k(xᵢ, xᵢ)
void kernel_diagonal(const Kernel& kernel, const Samples& x, double* diagonal);

}  // namespace gramian
