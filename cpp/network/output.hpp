#pragma once

#include "network/network.hpp"

namespace gramian::network {

// Replaces the last layer's scores for `rows`, which are contiguous, by the slopes of the loss.
// Writes each row's loss. Both are multiplied by the row's weight over `batch_weight`.
void score_rows(Activation output, const TrainingSet& data, std::span<const Index> rows,
                double batch_weight, Matrix<double> scores, Cost* costs);

}  // namespace gramian::network
