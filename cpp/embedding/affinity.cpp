#include "embedding/affinity.hpp"

#include <atomic>
#include <numeric>

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
using graph::Node;

Vector inverse_roots(const double* degrees, Index n) {
  Vector roots(n);
  for (Index i = 0; i < n; ++i) roots[i] = degrees[i] > 0 ? 1 / std::sqrt(degrees[i]) : 0;
  return roots;
}

}  // namespace

Index normalize_affinity(ConstMatrix<double> a, Matrix<double> normalized, double* degrees) {
  const Index n = a.rows;
  parallel_rows(n, n, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const double* const row = a.at(i, 0);
      const V least = fold<double>(
          n, [&](V low, Index j, auto lanes) { return min(low, lanes.load(row + j)); },
          [](V one, V other) { return min(one, other); });
      const bool is_sound = none(least < 0.0) && std::isfinite(row[i]);
      degrees[i] = is_sound ? sum_abs(row, i) + sum_abs(row + i + 1, n - i - 1) : kNaN<double>;
    }
    checkpoint();
  });
  if (!all_finite(degrees, n)) return -1;

  const Vector roots = inverse_roots(degrees, n);
  std::atomic<Index> entries = 0;
  parallel_rows(n, n, [&](Index begin, Index end) {
    Index kept = 0;
    for (Index i = begin; i < end; ++i) {
      const double* const row = a.at(i, 0);
      double* const out = normalized.at(i, 0);
      const V degree(degrees[i]), root(roots[i]);
      for_each_vector<double>(0, n, [&](Index j, auto lanes) {
        const V weight = lanes.load(row + j), other = lanes.load(&roots[j]);
        const auto counts = weight > min(degree, lanes.load(degrees + j)) * kNegligibleEdge;
        lanes.store(out + j, select(counts, weight, V(0)) * max(root, other) * min(root, other));
        kept += std::popcount(counts.mask());
      });
      kept -= row[i] > degrees[i] * kNegligibleEdge, out[i] = 0;
    }
    entries += kept;
    checkpoint();
  });
  return entries;
}

void normalize_affinity(const graph::Adjacency& a, double* normalized, double* degrees) {
  graph::for_node_ranges(a, [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      double sum = 0;
      for (Index e = a.starts[i]; e < a.starts[i + 1]; ++e)
        sum += a.targets[e] == i ? 0 : a.weights[e];
      degrees[i] = sum;
    }
  });
  const Vector roots = inverse_roots(degrees, a.size);
  graph::for_node_ranges(a, [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      for (Index e = a.starts[i]; e < a.starts[i + 1]; ++e) {
        const Index j = a.targets[e];
        const double weight = a.weights[e];
        const bool counts = j != i && weight > std::min(degrees[i], degrees[j]) * kNegligibleEdge;
        normalized[e] =
            counts ? weight * std::max(roots[i], roots[j]) * std::min(roots[i], roots[j]) : 0;
      }
    }
  });
}

void label_components(ConstMatrix<double> a, const double* degrees, double share, Node* labels) {
  // The nodes before `reached` have labels, and the rest are all that a row need be read at.
  List<Node> nodes(a.rows);
  std::iota(nodes.begin(), nodes.end(), 0);
  Node label = -1;
  for (Index next = 0, reached = 0; next < a.rows; checkpoint_at(++next << 6 | 63)) {
    if (next == reached) ++label, ++reached;
    labels[nodes[next]] = label;
    const double* const row = a.at(nodes[next], 0);
    for (Index k = reached; k < a.rows; ++k) {
      if (row[nodes[k]] > share * std::min(degrees[nodes[next]], degrees[nodes[k]]))
        std::swap(nodes[k], nodes[reached++]);
    }
  }
}

Extent extent_of(const graph::Adjacency& a) {
  Extent extent{};
  List<Node> queue{0};
  for (int search = 0; search < 2; ++search) {
    List<char> is_seen(a.size);
    queue = {Node(queue.back())}, is_seen[queue[0]] = true, extent = {};
    for (Index next = 0; next < std::ssize(queue); ++extent.depth) {
      const Index end = std::ssize(queue);
      extent.width = std::max(extent.width, end - next);
      for (; next < end; checkpoint_at(++next)) {
        const Range edges = a.edges(queue[next]);
        for (Index e = edges.begin; e < edges.end; ++e) {
          if (!std::exchange(is_seen[a.targets[e]], true)) queue.push_back(a.targets[e]);
        }
      }
    }
  }
  return extent;
}

void extend_paths(const graph::Adjacency& steps, ConstMatrix<double> paths, Matrix<double> out) {
  const double work = kWorkPerEntry * double(steps.entries()) * double(out.cols);
  parallel_ranges(out.rows, 16, work, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      double* const best = out.at(i, 0);
      std::fill_n(best, out.cols, INFINITY);
      for (Index e = steps.starts[i]; e < steps.starts[i + 1]; ++e) {
        const double* const onward = paths.at(steps.targets[e], 0);
        const V step(steps.weights[e]);
        for_each_vector<double>(0, out.cols, [&](Index j, auto lanes) {
          lanes.store(best + j, min(lanes.load(best + j), lanes.load(onward + j) + step));
        });
      }
    }
    checkpoint();
  });
}

}  // namespace gramian
