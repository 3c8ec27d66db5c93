#include "graph/links.hpp"

#include <limits>

#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::graph {

void best_new_links(const Adjacency& a, std::span<const Index> sources, ConstMatrix<double> scores,
                    double floor, Matrix<Index> nodes, Matrix<double> values) {
  const Index wanted = nodes.cols;
  parallel_rows(scores.rows, scores.cols, [&](Index begin, Index end) {
    List<std::pair<double, Index>> best;  // a heap of negated scores, with the worst on top
    for (Index s = begin; s < end; ++s, best.clear(), checkpoint()) {
      const Range edges = a.edges(sources[s]);
      const double* const row = scores.at(s, 0);
      double least = floor;
      for (Index j = 0; j < a.size; ++j) {
        if (!(row[j] > least) || j == sources[s]) continue;
        if (std::binary_search(a.targets + edges.begin, a.targets + edges.end, j)) continue;
        if (std::ssize(best) == wanted) std::pop_heap(best.begin(), best.end()), best.pop_back();
        best.emplace_back(-row[j], j), std::push_heap(best.begin(), best.end());
        if (std::ssize(best) == wanted) least = -best.front().first;
      }
      std::sort_heap(best.begin(), best.end());
      best.resize(wanted, {-std::numeric_limits<double>::quiet_NaN(), -1});
      for (Index k = 0; k < wanted; ++k)
        values(s, k) = -best[k].first, nodes(s, k) = best[k].second;
    }
  });
}

}  // namespace gramian::graph
