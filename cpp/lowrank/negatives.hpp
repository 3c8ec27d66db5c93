// Negative sampling: items that a user has not seen.
#pragma once

#include "core/vector.hpp"

namespace gramian {

// User u has seen the distinct, ascending items seen[starts[u] ... starts[u + 1]). For each of
// those, fills its row of `drawn` with items below `item_count` that u has not seen, uniformly and
// independently, or with -1 if there are none.
void draw_unseen(std::span<const Index> starts, const std::int32_t* seen, Index item_count,
                 std::uint64_t seed, Matrix<std::int32_t> drawn);

}  // namespace gramian
