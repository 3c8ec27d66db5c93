// The inner loops of `RoughRows::score`. Under the squared metric they leave -2 x·c, and for sparse
// rows under the other, the distance less the centre's size.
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

// Rows whose entries are value × factor + shift in the frame, with a shift for each column.
struct DenseRows {
  const float *values, *shifts;
  float factor;
  Index cols;
};

// The most roundings that a term of a dense product meets.
Index dense_roundings(Index cols);

void score_dense(const DenseRows& x, const Index* rows, const Centres& centres, Index count,
                 const Scores& out);
// `values` are those of x, in the frame.
void score_sparse(const Samples& x, const float* values, const Index* rows, const Centres& centres,
                  Index count, const Scores& out);

}  // namespace gramian::cluster
