// Distances in float32, a row to each lane, with a bound on their error.
#pragma once

#include "cluster/geometry.hpp"
#include "simd/vec.hpp"

namespace gramian::cluster {

inline constexpr int kBatchVectors = kVectorRegisters / 8;
inline constexpr Index kBatch = kBatchVectors * kLanes<float>;

// The distances from a batch of rows to some centres.
class Scores {
 public:
  explicit Scores(Index centres) : all_((round_up(centres, kLanes<float>) + 1) * kBatch) {}

  float* to_centre(Index j) const { return all_.data() + (j + 1) * kBatch; }
  float* to_origin() const { return all_.data(); }

 private:
  Scratch<float> all_;
};

// A copy of the rows in the frame's coordinates.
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
  Label settle(Index row, const Centres& centres, const float* scores, float limit) const;

  Metric metric_;
  Scratch<float> values_;
  float doubt_;  // a score errs by less than this share of itself and the row's size
};

// Lists rows from `first` on for `score`, and repeats the last one before `end`.
inline void list_rows(Index* rows, Index first, Index end) {
  for (Index r = 0; r < 2 * kBatch; ++r) rows[r] = std::min(first + r, end - 1);
}

}  // namespace gramian::cluster
