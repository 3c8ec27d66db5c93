#include "graph/adjacency.hpp"

#include <bit>
#include <limits>
#include <mutex>
#include <stdexcept>
#include <string>

#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"

namespace gramian::graph {
namespace {

void require(bool condition, const char* fault) {
  if (!condition)
    throw std::invalid_argument(std::string("The sparse structure is malformed: ") + fault);
}

// The same for an edge and its reverse if their weights agree, and otherwise unrelated.
std::uint64_t fingerprint(std::uint64_t i, std::uint64_t j, std::uint64_t weight) {
  const std::uint64_t ends = std::min(i, j) << 32 | std::max(i, j);
  return random_bits(ends + (weight ^ weight >> 29) * 0xd6e8feb86659fd93);
}

// Most directed graphs give themselves away at a few edges.
bool may_be_symmetric(const Adjacency& a) {
  for (Index k = 0; k < 16; ++k) {
    const Index i = Index(random_bits(k) % std::uint64_t(a.size));
    if (a.edges(i).size() == 0) continue;
    const auto [begin, end] = a.edges(a.targets[a.starts[i]]);
    if (std::find(a.targets + begin, a.targets + end, i) == a.targets + end) return false;
  }
  return true;
}

}  // namespace

void for_node_ranges(const Adjacency& a, FunctionRef<void(Range)> task) {
  const Index count = std::clamp<Index>(a.entries() >> 15, 1, 256);
  const auto border = [&](Index piece) -> Index {
    if (piece == count) return a.size;
    return std::lower_bound(a.starts, a.starts + a.size, a.entries() * piece / count) - a.starts;
  };
  parallel_for(count, kWorkPerEntry * double(a.entries()), [&](Index piece) {
    checkpoint();
    task({border(piece), border(piece + 1)});
  });
}

void require_sound(const Adjacency& a, Index capacity) {
  require(a.starts[0] == 0, "indptr does not start at 0.");
  require(std::is_sorted(a.starts, a.starts + a.size + 1), "indptr falls.");
  require(a.entries() <= capacity, "indptr points past the last entry.");
  parallel_ranges(a.entries(), 1 << 18, 2 * double(a.entries()), [&](Index begin, Index end) {
    std::uint32_t largest = 0;
    for (Index e = begin; e < end; ++e) largest = std::max(largest, std::uint32_t(a.targets[e]));
    require(largest < a.size, "an index is out of range.");
  });
}

// Symmetry needs no transpose: the fingerprints of the edges above the diagonal cancel those below.
Inspection inspect(const Adjacency& a) {
  Inspection found{.is_symmetric = may_be_symmetric(a)};
  std::uint64_t imbalance = 0, largest = 0;
  std::mutex merging;
  for_node_ranges(a, [&](Range nodes) {
    const Index first = a.starts[nodes.begin], last = a.starts[nodes.end];
    // As integers, the bits of positive numbers keep their order, and all others lie above them.
    const auto bits = [&](Index e) { return std::bit_cast<std::uint64_t>(a.weights[e]); };
    std::uint64_t balance = 0, most = 0, least = 1;
    for (Index e = first; e < last; ++e)
      most = std::max(most, bits(e)), least = std::min(least, bits(e) << 1);
    // Targets may fall only where a row begins.
    std::int32_t falls = 0;
    for (Index e = first + 1; e < last; ++e) falls += a.targets[e] <= a.targets[e - 1];
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      const auto [begin, end] = a.edges(i);
      if (first < begin && begin < end) falls -= a.targets[begin] <= a.targets[begin - 1];
      if (!found.is_symmetric) continue;
      for (Index e = begin; e < end; ++e) {
        const Index j = a.targets[e];
        balance += std::uint64_t((j > i) - (j < i)) * fingerprint(i, j, bits(e));
      }
    }
    const std::lock_guard lock(merging);
    imbalance += balance, largest = std::max(largest, most);
    found.is_canonical &= least > 0 && falls == 0;
  });
  found.is_admissible = largest <= std::bit_cast<std::uint64_t>(std::numeric_limits<double>::max());
  found.is_symmetric &= imbalance == 0;
  found.largest = std::bit_cast<double>(largest);
  return found;
}

void count_nonzeros(ConstMatrix<double> dense, Index* counts) {
  parallel_rows(dense.rows, dense.cols, [&](Index begin, Index end) {
    checkpoint();
    for (Index i = begin; i < end; ++i)
      counts[i] = dense.cols - std::count(dense.at(i, 0), dense.at(i, 0) + dense.cols, 0.0);
  });
}

void compress(ConstMatrix<double> dense, const std::int32_t* starts, Node* targets,
              double* weights) {
  parallel_rows(dense.rows, dense.cols, [&](Index begin, Index end) {
    checkpoint();
    for (Index i = begin; i < end; ++i) {
      const double* const row = dense.at(i, 0);
      for (Index j = 0, e = starts[i], last = starts[i + 1]; e < last && j < dense.cols; ++j)
        targets[e] = Node(j), weights[e] = row[j], e += row[j] != 0;
    }
  });
}

}  // namespace gramian::graph
