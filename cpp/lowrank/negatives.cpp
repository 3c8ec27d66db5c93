#include "lowrank/negatives.hpp"

#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

// seen[j] - j unseen items lie below seen[j], so a bisection finds the unseen item of a given rank.
// Unlike rejection, it takes no longer for a user who has seen nearly everything.
Index unseen_item(Index rank, const std::int32_t* seen, Index count) {
  Index below = 0;
  for (Index left = count; left > 1; left -= left / 2) {
    const Index middle = below + left / 2;
    below = seen[middle] - middle <= rank ? middle : below;
  }
  return rank + below + (seen[below] - below <= rank);
}

}  // namespace

void draw_unseen(std::span<const Index> starts, const std::int32_t* seen, Index item_count,
                 std::uint64_t seed, Matrix<std::int32_t> drawn) {
  const std::uint64_t origin = random_bits(seed);
  const double work = 8 * kWorkPerEntry * double(drawn.size());
  parallel_ranges(std::ssize(starts) - 1, 64, work, [&](Index begin, Index end) {
    for (Index user = begin; user < end; ++user) {
      const Index first = starts[user], count = starts[user + 1] - first;
      const Index unseen = item_count - count;
      for (Index at = first * drawn.cols; at < (first + count) * drawn.cols; ++at) {
        checkpoint_at(at);
        const double unit = double(Index(random_bits(origin + at) >> 11)) * 0x1p-53;
        const Index rank = Index(unit * double(unseen));
        drawn.data[at] = unseen > 0 ? std::int32_t(unseen_item(rank, seen + first, count)) : -1;
      }
    }
  });
}

}  // namespace gramian
