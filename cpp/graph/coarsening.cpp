#include <limits>
#include <numeric>
#include <queue>

#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"
#include "graph/level.hpp"
#include "simd/vec.hpp"

namespace gramian::graph {
namespace {

// Nodes are visited at random within windows this wide, which keeps the input's locality.
constexpr Index kWindow = 1024;

void prefetch_edges(const Level& level, Node i) {
  prefetch(level.targets + level.begins[i]), prefetch(level.weights + level.begins[i]);
}

// The best few nodes may be whole parts already, such as small cliques on a thread. This is the
// ratio below which a node takes part only in merges that improve it.
double protected_ratio(const Level& level, Index parts) {
  std::priority_queue<double> least;
  Index linked = 0;
  for (Index i = 0; i < level.size; ++i) {
    if (level.degree[i] == 0) continue;
    if (++linked <= parts + 1) {
      least.push(level.ratio(i));
    } else if (level.ratio(i) < least.top()) {
      least.pop(), least.push(level.ratio(i));
    }
  }
  return linked < 4 * parts ? -std::numeric_limits<double>::infinity() : least.top();
}

}  // namespace

// A node that is still alone follows its heaviest edge, beside the mass already at the far end. It
// may join a group as well as a lone node, so that stars shrink as fast as meshes.
Grouping group_neighbours(const Level& level, Goal goal, const Index* districts,
                          std::uint64_t seed) {
  struct Member {
    Node leader;
    bool is_protected, is_alone;
  };
  const Index n = level.size;
  const double limit = protected_ratio(level, goal.parts);
  Scratch<Member> members(n);
  Scratch<double> lightness(n);  // one over the mass of a leader's group
  for (Node i = 0; i < n; ++i)
    members[i] = {i, level.ratio(i) < limit, true}, lightness[i] = 1 / level.mass[i];

  const auto is_allowed = [&](Node i, Node j, double weight) {
    if (i == j || (districts && districts[i] != districts[j])) return false;
    if (!members[i].is_protected && !members[j].is_protected) return true;
    const double cost = level.degree[i] + level.degree[j] - 2 * weight;
    const double merged = (cost + level.bias[i] + level.bias[j]) / (level.mass[i] + level.mass[j]);
    return merged <= std::min(level.ratio(i), level.ratio(j));
  };
  const auto best_leader = [&](Node i) {
    Node chosen = -1;
    double best = -1;
    for (Index e = level.begins[i], end = level.ends[i]; e < end; ++e) {
      const Node j = level.targets[e], leader = members[j].leader;
      const double score = level.weights[e] * lightness[leader];
      if (score > best && is_allowed(i, j, level.weights[e])) best = score, chosen = leader;
    }
    return chosen;
  };

  Index count = n;
  Node window[kWindow];
  for (Index first = 0; first < n; first += kWindow) {
    const std::span<Node> order(window, std::min(kWindow, n - first));
    std::iota(order.begin(), order.end(), Node(first));
    shuffle(order, seed + first);
    for (std::size_t k = 0; k < order.size(); ++k) {
      const Node i = order[k];
      prefetch_edges(level, order[std::min(k + 8, order.size() - 1)]);
      if (!members[i].is_alone || count <= 2 * goal.parts) continue;
      const Node leader = best_leader(i);
      if (leader < 0) continue;
      members[i].leader = leader;
      members[i].is_alone = members[leader].is_alone = false;
      lightness[leader] = 1 / (1 / lightness[leader] + level.mass[i]);
      --count;
    }
    checkpoint();
  }

  Grouping grouping{Labels(n), count};
  for (Node i = 0, next = 0; i < n; ++i) grouping.group[i] = next, next += members[i].leader == i;
  for (Node i = 0; i < n; ++i) grouping.group[i] = grouping.group[members[i].leader];
  return grouping;
}

Contraction::Contraction(const Level& fine, const Grouping& grouping)
    : begins_(grouping.count),
      ends_(grouping.count),
      targets_(fine.entries),
      weights_(fine.entries),
      mass_(grouping.count, 0.0),
      bias_(grouping.count, 0.0),
      degree_(grouping.count) {
  const Index n = grouping.count;
  const Node* const group = grouping.group.data();
  // Group g has members [firsts[g], firsts[g + 1]), whose entries would start at rooms[g].
  Scratch<std::int32_t> firsts(n + 2, 0), rooms(n + 1, 0);
  Scratch<Node> members(fine.size);
  for (Index i = 0; i < fine.size; ++i) {
    const Node g = group[i];
    ++firsts[g + 2], rooms[g + 1] += std::int32_t(fine.length(i));
    mass_[g] += fine.mass[i], bias_[g] += fine.bias[i];
  }
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  std::partial_sum(rooms.begin(), rooms.end(), rooms.begin());
  for (Node i = 0; i < fine.size; ++i) members[firsts[group[i] + 1]++] = i;

  // Each piece packs its rows into the start of its own room, so nothing is counted or moved.
  // It also clears a sum for every group, so there is only one for each thread.
  const Index pieces = std::clamp<Index>(fine.entries >> 15, 1, available_threads());
  parallel_ranges(n, ceil_div(n, pieces), 2 * kWorkPerEntry * fine.work(), [&](Index g, Index end) {
    Links links(n);
    for (std::int32_t next = rooms[g]; g < end; ++g) {
      for (Index m = firsts[g]; m < firsts[g + 1]; ++m) {
        const Node i = members[m];
        prefetch_edges(fine, members[std::min(m + 4, fine.size - 1)]);
        for (Index e = fine.begins[i], last = fine.ends[i]; e < last; ++e)
          links.add(group[fine.targets[e]], fine.weights[e]);
      }
      begins_[g] = next;
      double sum = 0;
      for (const Node other : links.places()) {
        const double weight = other == g ? 0 : links[other];
        targets_[next] = other, weights_[next] = weight;
        next += other != g, sum += weight;
      }
      ends_[g] = next, degree_[g] = sum;
      links.clear();
      if (g % 256 == 255) checkpoint();
    }
  });

  size = n, entries = 0;
  begins = begins_.data(), ends = ends_.data(), targets = targets_.data();
  weights = weights_.data(), mass = mass_.data(), bias = bias_.data(), degree = degree_.data();
  for (Index g = 0; g < n; ++g) entries += length(g);
}

}  // namespace gramian::graph
