#pragma once

#include "cluster/rough.hpp"

namespace gramian::cluster {

// Greedy k-means++ (Arthur and Vassilvitskii, 2007). Each centre is the best of a few rows, drawn
// in proportion to weight times distance from the centres so far. `draws` is as in `Starts`.
void seed(const RoughRows& x, Values draws, Centres& centres);

}  // namespace gramian::cluster
