#pragma once

#include "cluster/lloyd.hpp"

namespace gramian::cluster {

// Lloyd's iteration cannot take a centre from a cluster that has two to a pair that shares one.
// This merges the two clusters that lose least by it and splits the costliest, for as long as that
// lowers the cost in all, and returns whether it did. `costs` are those of `cluster_costs`.
bool exchange(const PlainRows& x, const Centres& centres, const Label* labels, Values costs,
              Lloyd& lloyd);

}  // namespace gramian::cluster
