// Distances in float32, a row to each lane, with a bound on their error.
#pragma once

#include "cluster/products.hpp"

namespace gramian::cluster {

// The rows in the frame's coordinates: a copy, unless they are float32 already.
class RoughRows {
 public:
  RoughRows(const PlainRows& exact_, Metric metric);

  // Returns a loose upper bound on the magnitudes, or infinity for NaN.
  float convert(const Frame& frame);
  // Scores the first `count` centres for the first kBatch of `rows`, which must list twice as many:
  // the rest are fetched for the next call.
  void score(const Index* rows, const Centres& centres, Index count, const Scores& out) const;
  // The operations that this takes for a row.
  double work(Index centres) const { return double((exact.width() + 16) * (centres + 12)); }
  // How many rows make a task.
  Index task_rows(Index centres) const;

  // The labels of the first `count` of such a batch. A row's slack is a lower bound on how much
  // farther any other centre is, not squared.
  void find_nearest(const Index* rows, Index count, const Centres& centres, const Scores& scores,
                    Label* labels, float* slacks) const;

  const PlainRows& exact;

 private:
  float convert_range(const Frame& frame, Range rows) const;
  Label settle(Index row, const Centres& centres, const float* scores, float limit) const;

  Metric metric_;
  std::optional<Scratch<float>> copy_;
  List<float> shifts_;
  DenseRows view_;
  float doubt_;  // a score errs by less than this share of itself and the row's size
};

// Lists rows from `first` on for `score`, and repeats the last one before `end`.
inline void list_rows(Index* rows, Index first, Index end) {
  for (Index r = 0; r < 2 * kBatch; ++r) rows[r] = std::min(first + r, end - 1);
}

}  // namespace gramian::cluster
