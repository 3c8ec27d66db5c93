#include <cmath>
#include <stdexcept>

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "svm/svc.hpp"

namespace gramian::svm {
namespace {

// A gap of `tolerance` leaves a wide range of objectives. This share puts ours below all of them.
constexpr double kToleranceShare = 1.0 / 3;
// A dual this small is solved to rounding, which takes microseconds.
constexpr Index kExactSize = 64;

struct Group {
  Index size() const { return std::ssize(samples); }

  List<Index> samples;
  Index offset = 0;  // its first column among the coefficients of all samples
  std::optional<ScratchMatrix<double>> gram;  // among its own samples, if that is shared
  std::optional<KernelColumns> columns;
};

class OneAgainstOne {
 public:
  OneAgainstOne(const TrainingKernel& source, std::span<const Index> labels, Index classes,
                Values costs, const Settings& settings)
      : source_(source),
        costs_(costs),
        settings_(settings),
        classes_(classes),
        groups_(classes),
        coef_(classes - 1, std::ssize(labels)) {
    for (Index i = 0; i < coef_.cols; ++i) {
      if (costs[i] > 0) groups_[labels[i]].samples.push_back(i);
    }
    for (Index c = 1; c < classes; ++c)
      groups_[c].offset = groups_[c - 1].offset + groups_[c - 1].size();
    fill(coef_.view(), 0);
    fit_.intercepts.resize(pair_count(classes));
    fit_.steps.resize(pair_count(classes));
    fit_.outcomes.resize(pair_count(classes), Outcome::converged);
  }

  Fit run() {
    // A large pair uses the pool and the cache by itself. Small ones run side by side.
    std::vector<std::pair<Index, Index>> small;
    double entries = 0;
    for (Index a = 0; a < classes_; ++a) {
      for (Index b = a + 1; b < classes_; ++b) {
        const Index size = groups_[a].size() + groups_[b].size();
        if (size > kWholeSize || classes_ == 2) {
          solve_pair(a, b);
        } else {
          small.emplace_back(a, b), entries += double(size * size);
        }
      }
    }
    if (source_.kernel && small.size() > 1) share_blocks(small);
    const double work = small.size() > 1 && !settings_.on_round ? 100 * entries : 0;
    parallel_for(std::ssize(small), work,
                 [&](Index k) { solve_pair(small[k].first, small[k].second); });
    collect_support();
    return std::move(fit_);
  }

 private:
  // Half of a pair's kernel matrix lies within its classes, and serves their other pairs too.
  void share_blocks(std::span<const std::pair<Index, Index>> pairs) {
    double room = settings_.cache_bytes;
    for (const auto& [a, b] : pairs) {
      for (Group* group : {&groups_[a], &groups_[b]}) {
        const Index size = group->size();
        const double bytes = sizeof(double) * double(size * (size + source_.x.cols));
        if (group->gram || size == 0 || bytes > room) continue;
        room -= bytes;
        const Selection members(source_.x, group->samples);
        group->columns.emplace(*source_.kernel, members)
            .fill_symmetric(members, group->gram.emplace(size, size).view());
        checkpoint();
      }
    }
  }

  void fill_gram(const Group& first, const Group& second, const Dual& dual,
                 Matrix<double> gram) const {
    if (!first.gram || !second.gram) return source_.fill(dual.samples, gram);
    const auto [k00, k01, k10, k11] = gram.split(first.size());
    copy(first.gram->view(), k00);
    copy(second.gram->view(), k11);
    second.columns->fill({source_.x, first.samples}, k01);
    copy(k01.transposed(), k10);
  }

  void solve_pair(Index a, Index b) {
    const Group &first = groups_[a], &second = groups_[b];
    const Index pair = pair_number(a, b, classes_);
    if (first.size() == 0 || second.size() == 0) {
      fit_.intercepts[pair] = first.size() > 0 ? 1 : -1;
      return;
    }
    Dual dual;
    for (const Index i : first.samples) dual.add(i, 1, costs_[i]);
    for (const Index i : second.samples) dual.add(i, -1, costs_[i]);

    Settings strict = settings_;
    strict.tolerance *= dual.size() > kExactSize ? kToleranceShare : 0;
    Index steps_left = settings_.most_steps;
    if (dual.size() > kWholeSize) {
      solve_by_working_sets(source_, dual, strict, steps_left);
    } else {
      const PaddedGram gram(dual.size());
      fill_gram(first, second, dual, gram.view());
      solve_by_pairs(gram, dual, strict.tolerance, steps_left);
      if (settings_.on_round) settings_.on_round(dual.objective());
    }

    std::copy_n(dual.beta.data(), first.size(), coef_.at(coef_row(a, b), first.offset));
    std::copy_n(&dual.beta[first.size()], second.size(), coef_.at(coef_row(b, a), second.offset));
    fit_.intercepts[pair] = dual.intercept();
    fit_.steps[pair] = settings_.most_steps - steps_left;
    fit_.outcomes[pair] = outcome(dual, steps_left);
    checkpoint();
  }

  Outcome outcome(const Dual& dual, Index steps_left) const {
    const double noise = dual.noise();
    if (!std::isfinite(noise)) return Outcome::diverged;
    if (std::max(dual.extremes().gap(), noise) <= settings_.tolerance) return Outcome::converged;
    return steps_left == 0 ? Outcome::out_of_iterations : Outcome::stalled;
  }

  void collect_support() {
    List<Index> places;
    for (const Group& group : groups_) {
      const Index before = std::ssize(places);
      for (Index i = 0; i < group.size(); ++i) {
        bool is_used = false;
        for (Index row = 0; row < coef_.rows; ++row) is_used |= coef_(row, group.offset + i) != 0;
        if (is_used) places.push_back(group.offset + i), fit_.support.push_back(group.samples[i]);
      }
      fit_.counts.push_back(std::ssize(places) - before);
    }
    fit_.coef.reserve(coef_.rows * places.size());
    for (Index row = 0; row < coef_.rows; ++row) {
      for (const Index place : places) fit_.coef.push_back(coef_(row, place));
    }
  }

  const TrainingKernel& source_;
  Values costs_;
  const Settings& settings_;
  Index classes_;
  std::vector<Group> groups_;
  ScratchMatrix<double> coef_;
  Fit fit_;
};

}  // namespace

Fit fit_classifier(const TrainingKernel& source, std::span<const Index> labels, Index classes,
                   Values costs, const Settings& settings) {
  return OneAgainstOne(source, labels, classes, costs, settings).run();
}

double scaled_gamma(const Samples& x) {
  const ColumnSummary columns(x);
  // Measured from the first column's mean, so that equal means have exactly no spread.
  double mean = 0, spread = 0;
  for (const double own : columns.mean) mean += (own - columns.mean[0]) / double(x.cols);
  bool varies = false;
  for (Index j = 0; j < x.cols; ++j) {
    const double offset = columns.mean[j] - columns.mean[0] - mean;
    spread += columns.deviation[j] * columns.deviation[j] + offset * offset;
    varies |= columns.varies(j) || offset != 0;
  }
  if (!varies) return 1;
  if (!(spread > kSafeMin<double> && spread < kSafeMax<double>)) {
    throw std::invalid_argument(
        "The values of X are too large or too small to square; multiply them by a power of ten.");
  }
  return 1 / spread;
}

}  // namespace gramian::svm
