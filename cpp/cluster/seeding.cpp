#include "cluster/seeding.hpp"

#include <numeric>

#include "cluster/metric.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {
namespace {

using Floats = Vec<float>;

// One pass over the rows serves each step: it tries the candidates, and only then takes in the
// centre that the step before chose. Draws find their batch by its sum, and measure just that one.
class Seeder {
 public:
  Seeder(const RoughRows& x, const Centres& centres, Index trials)
      : x_(x),
        n_(x.exact.rows),
        batches_(ceil_div(n_, kBatch)),
        pool_(x.exact, centres.frame, centres.metric, trials + 1),
        closest_(batches_ * kBatch, 0.0f),
        weights_(x.exact.weights ? batches_ * kBatch : 0, 0.0f),
        potentials_(trials, batches_),
        running_(batches_) {
    for (Index j = 0; j <= trials; ++j) pool_.place(j, centres[0]);
    std::fill_n(closest_.data(), n_, kLargest<float>);
    if (weights_.empty()) return;
    const double unit = unit_scale(max_abs(x.exact.weights, n_));
    for (Index i = 0; i < n_; ++i) weights_[i] = float(x.exact.weights[i] * unit);
  }

  // Returns the row that leaves the least potential.
  Index choose(std::span<const Index> candidates) {
    const Index trials = std::ssize(candidates);
    for (Index t = 0; t < trials; ++t) pool_.place_on_row(t + 1, x_.exact, candidates[t]);
    pool_.publish();
    const double work = double(n_) * x_.work(trials);
    parallel_ranges(n_, x_.task_rows(trials), work, [&](Index begin, Index end) {
      const Scores scores(trials + 1);
      for (Index first = begin; first < end; first += kBatch) try_batch(first, trials, scores);
    });
    Index best = 0;
    double least = kLargest<double>;
    for (Index t = 0; t < trials; ++t) {
      const double potential = sum_abs(potentials_.at(t, 0), batches_);
      if (potential < least) least = potential, best = t;
    }
    std::partial_sum(potentials_.at(best, 0), potentials_.at(best, batches_), running_.begin());
    pool_.place_on_row(0, x_.exact, candidates[best]);
    pool_.publish();
    return candidates[best];
  }

  Index draw(double uniform) const {
    const double aim = uniform * running_.back();
    const Index batch =
        std::lower_bound(running_.begin(), running_.end() - 1, aim) - running_.begin();
    const Index first = batch * kBatch, last = std::min(first + kBatch, n_) - 1;
    const Scores scores(1);
    measure(first, 1, scores);
    double sum = batch > 0 ? running_[batch - 1] : 0;
    for (Index i = first; i < last; ++i) {
      const double distance = std::min(closest_[i], scores.to_centre(0)[i - first]);
      if ((sum += weights_.empty() ? distance : distance * weights_[i]) >= aim) return i;
    }
    return last;
  }

 private:
  // Scores that have lost half of their digits are replaced by exact distances.
  void measure(Index first, Index count, const Scores& scores) const {
    Index rows[2 * kBatch];
    list_rows(rows, first, n_);
    x_.score(rows, pool_, count, scores);
    for (Index r = 0; r < kBatch; r += kLanes<float>) {
      const Floats floor = load(scores.to_origin() + r) * 0x1p-12f;
      Floats least = floor;
      for (Index j = 0; j < count; ++j) least = min(least, load(scores.to_centre(j) + r));
      if (!xsimd::any(least < floor)) continue;
      for (Index j = 0; j < count; ++j) {
        float* const found = scores.to_centre(j) + r;
        for (unsigned open = lanes::bits(load(found) < floor); open; open &= open - 1) {
          const Index lane = std::countr_zero(open);
          found[lane] = float(pool_.distance(x_.exact, rows[r + lane], j));
        }
      }
    }
  }

  void try_batch(Index first, Index trials, const Scores& scores) const {
    measure(first, trials + 1, scores);
    float* const closest = closest_.data() + first;
    for (Index r = 0; r < kBatch; r += kLanes<float>) {
      store(closest + r, min(load(closest + r), load(scores.to_centre(0) + r)));
    }
    for (Index t = 0; t < trials; ++t) {
      Floats sum(0);
      for (Index r = 0; r < kBatch; r += kLanes<float>) {
        const Floats distance = min(load(closest + r), load(scores.to_centre(t + 1) + r));
        sum += weights_.empty() ? distance : distance * load(weights_.data() + first + r);
      }
      potentials_(t, first / kBatch) = xsimd::reduce_add(sum);
    }
  }

  const RoughRows& x_;
  const Index n_, batches_;
  Centres pool_;  // the last centre chosen, then the candidates
  Scratch<float> closest_, weights_;
  ScratchMatrix<double> potentials_;  // of each candidate in each batch
  Scratch<double> running_;           // the chosen one's, summed up to each batch
};

Index draw_by_weight(const Samples& x, double uniform) {
  if (!x.weights) return std::min(Index(uniform * double(x.rows)), x.rows - 1);
  double left = uniform * sum_abs(x.weights, x.rows);
  Index i = 0;
  while (i + 1 < x.rows && (left -= x.weights[i]) >= 0) ++i;
  return i;
}

}  // namespace

void seed(const RoughRows& x, Values draws, Centres& centres) {
  const Index first = draw_by_weight(x.exact, draws[0]);
  centres.place_on_row(0, x.exact, first);
  if (centres.count == 1) return;
  const Index trials = (std::ssize(draws) - 1) / (centres.count - 1);
  Seeder seeder(x, centres, trials);
  seeder.choose({&first, 1});
  List<Index> candidates(trials);
  for (Index j = 1, used = 1; j < centres.count; ++j) {
    checkpoint();
    for (Index& row : candidates) row = seeder.draw(draws[used++]);
    centres.place_on_row(j, x.exact, seeder.choose(candidates));
  }
}

}  // namespace gramian::cluster
