#include <limits>
#include <numeric>
#include <queue>
#include <tuple>

#include "core/cancellation.hpp"
#include "graph/level.hpp"

namespace gramian::graph {
namespace {

class Clusters {
 public:
  Clusters(const Level& level, Goal goal)
      : goal_(goal), clusters_(level.size), parent_(level.size), links_(level.size) {
    std::iota(parent_.begin(), parent_.end(), 0);
    for (Node i = 0; i < level.size; ++i) {
      Cluster& cluster = clusters_[i];
      cluster = {level.degree[i], level.bias[i], level.mass[i], {}};
      cluster.edges.reserve(level.length(i));
      for (Index e = level.begins[i]; e < level.ends[i]; ++e)
        cluster.edges.push_back({level.targets[e], level.weights[e]});
      worst_.push(rank(i));
    }
  }

  Node root(Node i) {
    while (parent_[i] != i) i = parent_[i] = parent_[parent_[i]];
    return i;
  }

  // Returns false if the worst cluster proved better than rounding had made it seem.
  bool merge_worst() {
    const Node a = worst();
    // A merge with something negligible leaves a rank as it was, and so in the queue twice.
    while (worst_.top() == rank(a)) worst_.pop();
    const double believed = clusters_[a].cut;
    gather_edges(a);
    if (clusters_[a].cut < believed / 2) return worst_.push(rank(a)), links_.clear(), false;

    // Whole components pair up, the lightest first.
    Node b = goal_.has_bias || clusters_[a].edges.empty() ? worst() : -1;
    double least = b < 0 ? std::numeric_limits<double>::infinity() : change(a, b);
    for (const Edge& edge : clusters_[a].edges) {
      const double candidate = change(a, edge.target);
      if (candidate < least || b < 0) least = candidate, b = edge.target;
    }
    Cluster &from = clusters_[a], &into = clusters_[b];
    into.cut = joint_cut(a, b), into.bias += from.bias, into.mass += from.mass;
    into.edges.insert(into.edges.end(), from.edges.begin(), from.edges.end());
    from.edges = std::vector<Edge>();
    parent_[a] = b;
    worst_.push(rank(b));
    links_.clear();
    return true;
  }

 private:
  struct Edge {
    Node target;
    double weight;
  };
  struct Cluster {
    double cut, bias, mass;
    std::vector<Edge> edges;  // may repeat, and may name clusters that have since been merged

    double ratio() const { return (cut + bias) / mass; }
  };
  using Rank = std::tuple<double, double, Node>;

  Rank rank(Node i) const { return {clusters_[i].ratio(), -clusters_[i].mass, i}; }

  Node worst() {
    for (;; worst_.pop()) {
      const Node i = std::get<Node>(worst_.top());
      if (parent_[i] == i && worst_.top() == rank(i)) return i;
    }
  }

  void gather_edges(Node a) {
    Cluster& cluster = clusters_[a];
    for (const Edge& edge : cluster.edges)
      if (const Node other = root(edge.target); other != a) links_.add(other, edge.weight);
    cluster.edges.clear(), cluster.cut = 0;
    for (const Node other : links_.places())
      cluster.edges.push_back({other, links_[other]}), cluster.cut += links_[other];
  }

  double joint_cut(Node a, Node b) const {
    return (clusters_[a].cut - links_[b]) + std::max(clusters_[b].cut - links_[b], 0.0);
  }

  // Of the objective, less the share of `a`, which is the same for every `b`.
  double change(Node a, Node b) const {
    const Cluster &x = clusters_[a], &y = clusters_[b];
    return (joint_cut(a, b) + x.bias + y.bias) / (x.mass + y.mass) - y.ratio();
  }

  const Goal goal_;
  List<Cluster> clusters_;
  Labels parent_;
  Links links_;
  std::priority_queue<Rank> worst_;
};

}  // namespace

Grouping agglomerate(const Level& level, Goal goal, Index count) {
  Clusters clusters(level, goal);
  for (Index left = level.size; left > count; left -= clusters.merge_worst())
    if (left % 64 == 0) checkpoint();
  Labels labels(level.size);
  for (Node i = 0, next = 0; i < level.size; ++i) labels[i] = next, next += clusters.root(i) == i;
  for (Node i = 0; i < level.size; ++i) labels[i] = labels[clusters.root(i)];
  return {std::move(labels), count};
}

}  // namespace gramian::graph
