// Passes over long vectors, in pieces that threads share. The pieces depend on the sizes alone, and
// so do the bits of a sum.
#pragma once

#include <numeric>

#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "core/vector.hpp"

namespace gramian {

// For a pass over `vectors` vectors of `size` entries.
struct Pieces {
  static constexpr Index kMost = 64;

  Pieces(Index entries, Index vectors) : size(entries) {
    if (kWorkPerEntry * double(size * vectors) >= kParallelWork)
      count = std::clamp<Index>(std::min(size * vectors >> 16, size >> 10), 1, kMost / 2) * 2;
  }

  Range operator[](Index i) const {
    const Index step = round_up(ceil_div(size, count), 8);
    return {std::min(size, i * step), std::min(size, (i + 1) * step)};
  }
  void run(FunctionRef<void(Index)> task) const { count == 1 ? task(0) : run_on_pool(count, task); }

  Index size, count = 1;
};

inline double sum_pieces(Index size, Index vectors, FunctionRef<double(Range)> task) {
  const Pieces pieces(size, vectors);
  double sums[Pieces::kMost];
  pieces.run([&](Index i) { sums[i] = task(pieces[i]); });
  return std::accumulate(sums, sums + pieces.count, 0.0);
}

inline void for_pieces(Index size, Index vectors, FunctionRef<void(Range)> task) {
  const Pieces pieces(size, vectors);
  pieces.run([&](Index i) { task(pieces[i]); });
}

}  // namespace gramian
