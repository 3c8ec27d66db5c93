#include "graph/elimination.hpp"

#include <numeric>
#include <set>

#include "core/cancellation.hpp"

namespace gramian::graph {
namespace {

constexpr Index kMostFill = 50'000'000, kMostWork = 10'000'000'000;

struct Edge {
  Node target;
  double weight;
};
using Row = std::vector<Edge>;

// Writes the row of node `self` with its edge to `gone` replaced by the steps that follow it, less
// the step back. Returns that edge's weight.
double bypass(const Row& row, Node self, Node gone, const Row& steps, Row& result) {
  const auto edge = std::ranges::lower_bound(row, gone, {}, &Edge::target);
  const double weight = edge == row.end() ? 0 : edge->weight;
  result.clear();
  auto old = row.begin();
  const auto keep_before = [&](Index target) {
    for (; old != row.end() && old->target < target; ++old)
      if (old->target != gone) result.push_back(*old);
  };
  for (const Edge& step : steps) {
    keep_before(step.target);
    const double direct = old != row.end() && old->target == step.target ? old++->weight : 0;
    if (step.target != self) result.push_back({step.target, direct + weight * step.weight});
  }
  keep_before(INT64_MAX);
  return weight;
}

}  // namespace

bool absorb_by_elimination(const Adjacency& a, Matrix<double> ends) {
  const auto add_ends = [&](Node to, Node from, double factor) {
    for (Index k = 0; k < ends.cols; ++k) ends(to, k) += factor * ends(from, k);
  };
  std::vector<Row> rows(a.size);
  std::set<std::pair<Index, Node>> by_degree;
  for (Node i = 0; i < a.size; checkpoint_at(i++)) {
    for (Index e = a.starts[i]; e < a.starts[i + 1]; ++e)
      rows[i].push_back({a.targets[e], a.weights[e]});
    by_degree.emplace(rows[i].size(), i);
  }

  List<Node> order;
  Row merged;
  for (Index fill = 0, work = 0; !by_degree.empty(); checkpoint()) {
    const Node i = by_degree.extract(by_degree.begin()).value().second;
    order.push_back(i);
    double total = std::accumulate(ends.at(i, 0), ends.at(i, 0) + ends.cols, 0.0);
    for (const Edge& edge : rows[i]) total += edge.weight;
    if (total == 0) total = 1;  // every way out has underflowed
    for (Edge& edge : rows[i]) edge.weight /= total;
    for (Index k = 0; k < ends.cols; ++k) ends(i, k) /= total;
    for (const Edge& edge : rows[i]) {
      const Node j = edge.target;
      add_ends(j, i, bypass(rows[j], j, i, rows[i], merged));
      by_degree.erase({rows[j].size(), j}), by_degree.emplace(merged.size(), j);
      fill += std::ssize(merged) - std::ssize(rows[j]), work += std::ssize(merged);
      rows[j] = merged;
    }
    fill += std::ssize(rows[i]);
    if (fill > kMostFill || work > kMostWork) return false;
  }
  for (Index k = a.size - 1; k >= 0; checkpoint_at(k--))
    for (const Edge& edge : rows[order[k]]) add_ends(order[k], edge.target, edge.weight);
  return true;
}

}  // namespace gramian::graph
