// Kernel k-means, one node at a time. A move is judged by its exact effect on the objective, so
// the kernel needs no diagonal shift, which would hold nodes in place. Once no single move gains,
// short chains of moves are tried from each boundary node, in the manner of Fiduccia and
// Mattheyses, and kept as far as their best point.
#include <limits>
#include <utility>

#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"
#include "graph/level.hpp"

namespace gramian::graph {
namespace {

constexpr Index kPatience = 12;

struct Part {
  double cost = 0, mass = 0, ratio = 0;
  double least_mass = 0;  // below which subtraction would leave mostly rounding

  Part changed(double by_cost, double by_mass) const {
    const double c = cost + by_cost, m = mass + by_mass;
    return {c, m, c / m, std::max(least_mass, 1e-9 * m)};
  }
};

struct Move {
  Node node, to = -1;
  double gain = -std::numeric_limits<double>::infinity();
  double staying = 0, joining = 0;  // the weight of its edges into its old part and its new one
};

class Refiner {
 public:
  Refiner(const Level& level, Goal goal, Labels& labels)
      : level_(level), goal_(goal), labels_(labels), links_(goal.parts), marks_(level.size) {
    Scratch<double> outside(level_.size);
    parallel_ranges(level_.size, 2048, 4 * level_.work(), [&](Index i, Index end) {
      for (checkpoint(); i < end; ++i) {
        double sum = 0;
        for (Index e = level_.begins[i]; e < level_.ends[i]; ++e)
          sum += labels_[level_.targets[e]] != labels_[i] ? level_.weights[e] : 0;
        outside[i] = sum;
      }
    });
    parts_.assign(goal_.parts, {});
    for (Node i = 0; i < level_.size; ++i) {
      Part& part = parts_[labels_[i]];
      part.cost += outside[i] + level_.bias[i], part.mass += level_.mass[i];
      if (outside[i] > 0 || goal_.has_bias) wake(i);
    }
    double worst = -std::numeric_limits<double>::infinity();
    for (Node p = 0; p < goal_.parts; ++p) {
      parts_[p] = parts_[p].changed(0, 0);
      if (goal_.has_bias && parts_[p].ratio > worst) worst = parts_[p].ratio, spare_ = p;
    }
    noise_ = 1e-12 * std::abs(objective());
  }

  double objective() const {
    double sum = 0;
    for (const Part& part : parts_) sum += part.ratio;
    return sum;
  }

  // Rounds over the boundary, after the first only near moves, until `budget` entries are read.
  // A chain ends after `patience` moves that fail to beat its best.
  void improve(Index patience, double budget, std::uint64_t seed) {
    active_ = boundary_;
    for (effort_ = 0; !active_.empty() && effort_ < budget; seed = random_bits(seed)) {
      Labels seeds = promising(patience > 0);
      if (patience) shuffle<Node>(seeds, seed);
      active_.clear(), ++round_;
      for (Index s = 0; s < std::ssize(seeds) && effort_ < budget; ++s) {
        if (marks_[seeds[s]].tried_in != round_) search_from(seeds[s], patience);
        if (s % 64 == 63) checkpoint();
      }
    }
  }

 private:
  struct Mark {
    std::int16_t tried_in = 0, woken_in = 0;  // rounds
    bool is_listed = false, is_in_chain = false;
  };
  struct Step {
    Node node, from;
    Part old_from, old_to;
  };

  void wake(Node i) {
    if (!std::exchange(marks_[i].is_listed, true)) boundary_.push_back(i);
    if (std::exchange(marks_[i].woken_in, round_) != round_) active_.push_back(i);
  }

  Move best_move(Node i, Links& links) const {
    for (Index e = level_.begins[i], end = level_.ends[i]; e < end; ++e)
      if (const Node j = level_.targets[e]; j != i) links.add(labels_[j], level_.weights[e]);
    const Node own = labels_[i];
    const Part& from = parts_[own];
    const double cost = level_.degree[i] + level_.bias[i], mass = level_.mass[i];
    Move best{.node = i, .staying = links[own]};
    const auto consider = [&](Node p) {
      if (p == own) return;
      const Part& to = parts_[p];
      const double gain = to.ratio - (to.cost + cost - 2 * links[p]) / (to.mass + mass);
      if (gain > best.gain) best.gain = gain, best.to = p, best.joining = links[p];
    };
    if (from.mass - mass > from.least_mass) {
      for (const Node p : links.places()) consider(p);
      if (spare_ >= 0) consider(spare_);
      best.gain += from.ratio - (from.cost - cost + 2 * best.staying) / (from.mass - mass);
    }
    links.clear();
    return best;
  }

  Move best_move(Node i) {
    effort_ += double(level_.length(i) + 8);
    return best_move(i, links_);
  }

  // A chain may start at a loss, from a node that is drawn about half as hard as it is held.
  bool is_promising(const Move& move, bool may_lose) const {
    return move.gain > noise_ || (may_lose && move.joining > 0.45 * move.staying);
  }

  // Threads sift a long list against the present labels. The moves themselves are made in order.
  Labels promising(bool may_lose) {
    const Index count = std::ssize(active_);
    const double work = level_.work() * double(count) / double(level_.size);
    if (work < 1e5) return active_;
    effort_ += work / 2;
    parallel_ranges(count, 1024, kWorkPerEntry * work, [&](Index s, Index end) {
      Links links(goal_.parts);
      for (checkpoint(); s < end; ++s)
        if (!is_promising(best_move(active_[s], links), may_lose)) active_[s] = -1;
    });
    std::erase(active_, -1);
    return active_;
  }

  void apply(const Move& move) {
    const Node i = move.node, own = labels_[i];
    const double cost = level_.degree[i] + level_.bias[i], mass = level_.mass[i];
    chain_.push_back({i, own, parts_[own], parts_[move.to]});
    parts_[own] = parts_[own].changed(2 * move.staying - cost, -mass);
    parts_[move.to] = parts_[move.to].changed(cost - 2 * move.joining, mass);
    labels_[i] = move.to;
    marks_[i].is_in_chain = true, marks_[i].tried_in = round_;
  }

  // Calls visit(j) for the neighbours that the move of node i may draw after it.
  template <class Visit>
  void for_followers(Node i, const Visit& visit) {
    for (Index e = level_.begins[i]; e < level_.ends[i]; ++e)
      if (const Node j = level_.targets[e]; labels_[j] != labels_[i]) visit(j, level_.weights[e]);
  }

  // The best of the queued moves, whose gains may have changed since.
  Move next_move() {
    while (!queue_.empty()) {
      std::pop_heap(queue_.begin(), queue_.end());
      const auto [promised, i] = queue_.back();
      queue_.pop_back();
      if (marks_[i].is_in_chain) continue;
      const Move move = best_move(i);
      if (move.to < 0) continue;
      if (queue_.empty() || move.gain >= std::min(promised, queue_.front().first)) return move;
      enqueue(move);
    }
    return {};
  }

  void enqueue(const Move& move) {
    queue_.emplace_back(move.gain, move.node);
    std::push_heap(queue_.begin(), queue_.end());
  }

  void search_from(Node start, Index patience) {
    Move move = best_move(start);
    if (!is_promising(move, patience > 0)) return;
    chain_.clear(), queue_.clear();
    Index kept = 0;
    for (double gain = 0, best = 0; move.to >= 0; move = next_move()) {
      apply(move);
      gain += move.gain;
      if (gain > best + noise_) best = gain, kept = std::ssize(chain_);
      if (std::ssize(chain_) - kept >= patience) break;
      for_followers(move.node, [&](Node j, double weight) {
        // One light edge among many changes little, and a hub is dear to look at.
        if (marks_[j].is_in_chain || 16 * weight < level_.degree[j]) return;
        if (const Move follower = best_move(j); follower.to >= 0) enqueue(follower);
      });
      checkpoint_at(std::ssize(chain_));
    }
    for (const Step& step : chain_) marks_[step.node].is_in_chain = false;
    for (; std::ssize(chain_) > kept; chain_.pop_back()) {
      const Step& step = chain_.back();
      parts_[labels_[step.node]] = step.old_to, parts_[step.from] = step.old_from;
      labels_[step.node] = step.from;
    }
    for (const Step& step : chain_) {
      for_followers(step.node, [&](Node j, double) { wake(j); });
    }
  }

  const Level& level_;
  const Goal goal_;
  Labels& labels_;
  Links links_;
  List<Mark> marks_;
  List<Part> parts_;
  Labels boundary_, active_;  // the first lists each node that has been on the boundary
  std::vector<Step> chain_;
  std::vector<std::pair<double, Node>> queue_;
  Node spare_ = -1;  // with a bias, the worst part, which any node may join
  std::int16_t round_ = 0;
  double noise_ = 0, effort_ = 0;
};

}  // namespace

double refine(const Level& level, Goal goal, Labels& labels, std::uint64_t seed) {
  Refiner refiner(level, goal, labels);
  refiner.improve(0, 3 * level.work() + 1e4, seed);
  refiner.improve(kPatience, level.work() + 2e4, seed);
  return refiner.objective();
}

}  // namespace gramian::graph
