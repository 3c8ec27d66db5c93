#include "cluster/exchange.hpp"

#include "cluster/metric.hpp"
#include "cluster/seeding.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {
namespace {

// Of the split cluster's cost. Less than this does not repay the iterations that follow.
constexpr double kLeastGain = 0.02;

// A copy of the rows of clusters a and b, which may be one.
class Members : public Samples {
 public:
  Members(const PlainRows& x, const Label* labels, Index a, Index b, Index count)
      : entries_(x.is_sparse() ? 0 : count, x.cols * item_size(x.dense.dtype)) {
    const Scratch<Index> chosen(count + 1);
    for (Index i = 0; i < x.rows; ++i)
      chosen[rows] = i, rows += (labels[i] == a) | (labels[i] == b);
    cols = x.cols;
    for (Index m = 0; x.weights && m < rows; ++m) weights_.push_back(x.weights[chosen[m]]);
    if (x.weights) weights = weights_.data();
    if (x.is_sparse()) {
      for (const Index i : chosen.first(rows)) {
        values_.insert(values_.end(), x.values + x.starts[i], x.values + x.starts[i + 1]);
        columns_.insert(columns_.end(), x.columns + x.starts[i], x.columns + x.starts[i + 1]);
        starts_.push_back(std::ssize(values_));
      }
      starts = starts_.data(), columns = columns_.data(), values = values_.data();
      return;
    }
    dense = {entries_.bytes(), x.dense.dtype, rows, cols, cols, 1};
    parallel_rows(rows, cols, [&](Index begin, Index end) {
      dense.write([&](auto to) {
        for (Index m = begin; m < end; ++m) {
          x.read(chosen[m], [&](auto* row) { std::copy_n(row, cols, to.at(m, 0)); });
        }
      });
    });
  }

 private:
  ScratchBytes entries_;
  Vector weights_, values_;
  List<Index> starts_ = {0};
  List<std::int32_t> columns_;
};

// Fits one or two centres to these rows, in a few steps. Returns the cost that they leave.
double fit_briefly(const Samples& members, Centres& centres) {
  constexpr double kDraws[] = {0.5, 0.125, 0.375, 0.625, 0.875};
  const PlainRows x(members);
  RoughRows rough(x, centres.metric);
  rough.convert(centres.frame);
  seed(rough, kDraws, centres);
  const Scratch<Label> labels(x.rows);
  Lloyd(rough, centres, labels.data()).converge({1e-2, 3});
  return sum_abs(cluster_costs(x, centres, labels.data()).data(), centres.count);
}

struct Merger {
  Index kept = 0, freed = 0;
  double loss = kLargest<double>;
};

// Ward's criterion is the loss of merging two means. For medians it only ranks the pairs.
Merger cheapest_merger(const Centres& centres, const ClusterSums& sums,
                       const List<char>& is_taken) {
  Merger best;
  for (Index a = 0; a < centres.count; ++a) {
    for (Index b = 0; b < a && !is_taken[a]; ++b) {
      const double share = sums.weight(b) / (sums.weight(a) + sums.weight(b));
      const double loss = sums.weight(a) * share * centres.distance(centres[a], b);
      if (!is_taken[b] && loss < best.loss) best = {a, b, loss};
    }
    checkpoint();
  }
  return best;
}

// Splits the costliest cluster that is not taken and merges two others, if that pays.
bool exchange_once(const PlainRows& x, const Centres& centres, const Label* labels, Values costs,
                   List<char>& is_taken, Lloyd& lloyd) {
  const ClusterSums& sums = lloyd.sums();
  const auto open_cost = [&](Index j) { return is_taken[j] ? 0 : costs[j]; };
  Index split = 0;
  for (Index j = 1; j < centres.count; ++j) split = open_cost(j) > open_cost(split) ? j : split;
  if (open_cost(split) == 0) return false;
  is_taken[split] = true;
  const Merger merger = cheapest_merger(centres, sums, is_taken);
  const Index kept = merger.kept, freed = merger.freed;
  if (kept == freed) return false;
  is_taken[kept] = is_taken[freed] = true;

  Centres whole(x, centres.frame, centres.metric, 1), halves(x, centres.frame, centres.metric, 2);
  const auto merge = [&] {
    const Members both(x, labels, kept, freed, sums.members(kept) + sums.members(freed));
    return fit_briefly(both, whole) - costs[kept] - costs[freed];
  };
  const bool is_known = centres.metric == Metric::squared;
  const double loss = is_known ? merger.loss : merge();
  if (!(loss < costs[split])) return false;
  const double left = fit_briefly(Members(x, labels, split, split, sums.members(split)), halves);
  if (!(left + loss < (1 - kLeastGain) * costs[split])) return false;
  if (is_known) merge();

  lloyd.move_centre(kept, whole[0]);
  lloyd.move_centre(split, halves[0]);
  lloyd.move_centre(freed, halves[1]);
  return true;
}

}  // namespace

bool exchange(const PlainRows& x, const Centres& centres, const Label* labels, Values costs,
              Lloyd& lloyd) {
  List<char> is_taken(centres.count);
  for (Index j = 0; j < centres.count; ++j) is_taken[j] = lloyd.sums().members(j) == 0;
  Index count = 0;
  while (exchange_once(x, centres, labels, costs, is_taken, lloyd)) ++count;
  if (count > 0) lloyd.assign();
  return count > 0;
}

}  // namespace gramian::cluster
