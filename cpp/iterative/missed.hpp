// A Krylov space holds one direction of each eigenspace, so it misses copies of a repeated value.
#pragma once

#include "iterative/operator.hpp"

namespace gramian {

// Values beyond `limit` have been missed, and copies would lie at `nearest` or further out.
struct Frontier {
  double limit, nearest;
};

// Whether A may have an eigenvalue beyond a frontier, with a vector orthogonal to the locked ones.
// It is wrongly denied for about one seed in 100,000. After `most_steps` it is assumed.
bool may_have_missed(LinearOperator& a, ConstMatrix<double> locked,
                     std::span<const Frontier> frontiers, Index most_steps, std::uint64_t seed);

}  // namespace gramian
