// Sorting gives the loss and gradient of all pairs in O(n log n). The hinge is smoothed over a
// width that shrinks round by round, and a smoothed hinge is the difference of two squared ones.
#include <numeric>

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "learn/glm.hpp"
#include "learn/penalty.hpp"
#include "optimize/lbfgs.hpp"

namespace gramian {
namespace {

// Counts and sums of the scores added so far, over any prefix of the levels (Fenwick).
class LevelSums {
 public:
  struct Sums {
    double count = 0, sum = 0, squares = 0;
  };

  explicit LevelSums(Index levels) : tree_(levels + 1) {}
  void add(Index level, double x) {
    for (Index i = level + 1; i < std::ssize(tree_); i += i & -i)
      tree_[i] = {tree_[i].count + 1, tree_[i].sum + x, tree_[i].squares + x * x};
  }
  Sums below(Index level) const {
    Sums all;
    for (Index i = level; i > 0; i -= i & -i)
      all = {all.count + tree_[i].count, all.sum + tree_[i].sum, all.squares + tree_[i].squares};
    return all;
  }

 private:
  List<Sums> tree_;
};

class PairLoss {
 public:
  PairLoss(std::span<const Index> levels, std::span<const Index> queries) : items_(levels.size()) {
    for (Index i = 0; i < std::ssize(levels); ++i) items_[i] = {0, i, levels[i]};
    std::stable_sort(items_.begin(), items_.end(), [&](const Item& a, const Item& b) {
      checkpoint_at(++steps_);
      return std::pair(queries[a.row], a.level) < std::pair(queries[b.row], b.level);
    });
    // Levels are renumbered within each query, so that a small query has a small tree.
    for (Index i = 0; i < std::ssize(items_); ++i) {
      const Index row = items_[i].row, before = i > 0 ? items_[i - 1].row : -1;
      if (i == 0 || queries[row] != queries[before]) groups_.push_back({{i, i}, 0});
      Group& group = groups_.back();
      if (group.items.size() == 0 || levels[row] != levels[before]) ++group.levels;
      items_[i].level = group.levels - 1;
      ++group.items.end;
    }
  }

  // Overwrites the scores with the slopes of the hinge smoothed over `width`. Returns that loss.
  double evaluate(double* scores, double width) {
    double value = 0;
    exact = 0;
    for (const auto& [range, levels] : groups_) {
      const std::span<Item> items(&items_[range.begin], range.size());
      for (Item& item : items) item.score = std::exchange(scores[item.row], 0);
      std::sort(items.begin(), items.end(), [&](const Item& a, const Item& b) {
        checkpoint_at(++steps_);
        return std::pair(a.score, a.row) > std::pair(b.score, b.row);
      });
      const double middle = items[items.size() / 2].score;
      for (Item& item : items) item.score -= middle;
      // The loss is met from the better item of each pair, and again, mirrored, from the worse.
      for (const double side : {1.0, -1.0}) {
        value += (add_squared_hinge(items, levels, 1, side / width, scores) +
                  add_squared_hinge(items, levels, 1 - width, -side / width, scores) * -1) /
                 (4 * width);
        std::reverse(items.begin(), items.end());
        for (Item& item : items) item = {-item.score, item.row, levels - 1 - item.level};
      }
    }
    return value;
  }

  double exact = 0;  // the unsmoothed loss at the last scores

 private:
  struct Item {
    double score;
    Index row, level;
  };
  struct Group {
    Range items;
    Index levels;
  };

  // Σ (margin - score[i] + score[j])₊² over i above j in level, for items in falling order of
  // score. Adds half its derivative by each score[i], times `factor`, to the slopes.
  double add_squared_hinge(std::span<const Item> items, Index levels, double margin, double factor,
                           double* slopes) {
    LevelSums near(levels);
    double value = 0;
    auto next = items.begin();
    for (const Item& item : items) {
      checkpoint_at(++steps_);
      const double edge = item.score - margin;
      for (; next != items.end() && next->score > edge; ++next) near.add(next->level, next->score);
      const auto [count, sum, squares] = near.below(item.level);
      value += squares - edge * (2 * sum - edge * count);
      slopes[item.row] -= factor * (sum - edge * count);
      if (margin == 1) exact += (sum - edge * count) / 2;
    }
    return value;
  }

  List<Item> items_;
  List<Group> groups_;
  Index steps_ = 0;
};

}  // namespace

void fit_ranking(const Samples& x, std::span<const Index> levels, std::span<const Index> queries,
                 double l2, Coefficients model, Progress& progress) {
  // An intercept cancels in every pair; it is here only to have the columns centred.
  const Design z(x, true, 100);
  const Penalty penalty({0, l2}, z.scales, 1, z.cols);
  PairLoss pairs(levels, queries);
  Vector u(z.cols), scores(z.rows), curvatures(z.cols);
  pairs.evaluate(scores.data(), 1);
  for (Index j = 0; j < z.cols; ++j) curvatures[j] = pairs.exact + 1 + penalty.l2[j];

  progress.method = "smoothed-lbfgs";
  const double goal = std::max(progress.tolerance, 1e-6);
  for (double width = 1;; width /= 8) {
    const auto objective = [&](const double* point, double* gradient) {
      z.multiply(point, 1, scores.data());
      const double value = pairs.evaluate(scores.data(), width);
      z.multiply_transposed(scores.data(), 1, gradient);
      for (Index j = 0; j < z.cols; ++j)
        gradient[j] = j < x.cols ? gradient[j] + penalty.l2[j] * point[j] : 0;
      return value + penalty.value({point, u.size()});
    };
    minimize_lbfgs(objective, {}, curvatures, goal / 1000, u, progress);
    // The smoothed loss lies below the true one, so its minimum is a lower bound.
    const double smoothed = objective(u.data(), Vector(z.cols).data()),
                 value = pairs.exact + penalty.value(u);
    if (value - smoothed <= goal * value || width < 1e-6 || progress.outcome != Outcome::converged)
      break;
  }
  z.to_user(u, model);
  *model.intercept = 0;
}

}  // namespace gramian
