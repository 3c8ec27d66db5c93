#include "cluster/lloyd.hpp"

#include <numeric>

#include "cluster/medians.hpp"
#include "cluster/metric.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {

Lloyd::Lloyd(const RoughRows& x, Centres& centres, Label* labels)
    : x_(x),
      centres_(centres),
      labels_(labels),
      n_(x.exact.rows),
      k_(centres.count),
      step_(x.task_rows(k_)),
      slacks_(n_),
      moves_(ceil_div(n_, step_)),
      sums_(x.exact, centres.frame, k_),
      shifts_(k_),
      reaches_(centres.metric == Metric::squared ? 0 : k_ * centres.cols),
      is_stale_(k_, true),
      measured_(n_) {
  assign();
}

// Returns how many rows it had to measure.
Index Lloyd::assign_range(Range range, const float* drifts, List<Move>& moves) const {
  using Labels = xsimd::batch<Label, Arch>;
  constexpr float kRoundDown = 1 - 0x1p-22f;
  const Scratch<Index> due(range.size() + 2 * kBatch);
  float* const slacks = slacks_.data();
  Index count = 0, i = range.begin;
  for (; !is_labelled_ && i < range.end; ++i) due[count++] = i;
  for (; i + kLanes<float> <= range.end; i += kLanes<float>) {
    const Vec<float> drift = Vec<float>::gather(drifts, Labels::load_unaligned(labels_ + i));
    const Vec<float> slack = load(slacks + i) * kRoundDown - drift;
    store(slacks + i, slack);
    const unsigned spent = lanes::bits(slack <= Vec<float>(0));
    if (spent == 0) continue;
    repeat<kLanes<float>>([&](int lane) { due[count] = i + lane, count += spent >> lane & 1; });
  }
  for (; i < range.end; ++i) {
    slacks[i] = slacks[i] * kRoundDown - drifts[labels_[i]];
    if (slacks[i] <= 0) due[count++] = i;
  }
  moves.clear();
  if (count == 0) return 0;
  std::fill_n(due.data() + count, 2 * kBatch, due[count - 1]);

  const Scores scores(k_);
  for (Index first = 0; first < count; first += kBatch) {
    const Index size = std::min(kBatch, count - first);
    Label found[kBatch];
    float margins[kBatch];
    Move changes[kBatch];
    x_.find_nearest(due.data() + first, size, centres_, scores, found, margins);
    if (!is_labelled_) {
      std::copy_n(found, size, labels_ + due[first]);
      std::copy_n(margins, size, slacks + due[first]);
      continue;
    }
    Index changed = 0;
    for (Index r = 0; r < size; ++r) {
      const Index row = due[first + r];
      changes[changed] = {row, labels_[row], found[r]};
      changed += labels_[row] != found[r];
      labels_[row] = found[r], slacks[row] = margins[r];
    }
    moves.insert(moves.end(), changes, changes + changed);
  }
  return count;
}

bool Lloyd::assign() {
  // A row's own centre may have receded, and the fastest of the others approached.
  const Index fastest = std::ranges::max_element(shifts_) - shifts_.begin();
  double runner_up = 0;
  for (Index j = 0; j < k_; ++j) runner_up = std::max(runner_up, j == fastest ? 0 : shifts_[j]);
  const Scratch<float> drifts(k_);
  for (Index j = 0; j < k_; ++j) {
    drifts[j] = float((shifts_[j] + (j == fastest ? runner_up : shifts_[fastest])) * (1 + 0x1p-22));
  }
  std::ranges::fill(shifts_, 0);
  centres_.publish();

  std::atomic<Index> measured = 0;
  const double work = 40 * double(n_) + double(measured_) * x_.work(k_);
  parallel_ranges(n_, step_, work, [&](Index begin, Index end) {
    // Neighbouring lists share cache lines.
    List<Move> moves = std::move(moves_[begin / step_]);
    measured += assign_range({begin, end}, drifts.data(), moves);
    moves_[begin / step_] = std::move(moves);
  });
  measured_ = measured;
  if (!std::exchange(is_labelled_, true)) return sums_.start(labels_), true;

  bool has_changed = false;
  for (const List<Move>& list : moves_) {
    has_changed |= !list.empty();
    for (const Move& move : list) is_stale_[move.from] = is_stale_[move.to] = true;
  }
  if (has_changed) sums_.apply(moves_, labels_);
  return has_changed;
}

void Lloyd::move_centre(Index j, const double* position) {
  const double distance = centres_.distance(position, j);
  shifts_[j] += centres_.metric == Metric::squared ? std::sqrt(distance) : distance;
  centres_.place(j, position);
}

// Each takes the row that is farthest from its centre, if that leaves no other cluster empty.
void Lloyd::fill_empty_clusters() {
  List<Index> members(k_);
  for (Index j = 0; j < k_; ++j) members[j] = sums_.members(j);
  if (std::ranges::count(members, 0) == 0) return;
  const Scratch<double> distances(n_);
  parallel_rows(n_, x_.exact.width() + 8, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) distances[i] = centres_.distance(x_.exact, i, labels_[i]);
  });
  for (Index j = 0; j < k_; ++j) {
    while (members[j] == 0) {
      const Index row = argmax_abs(distances.data(), n_);
      // Copies of one row differ from their mean by its rounding.
      const double noise = centres_.metric == Metric::squared ? 0x1p-80 : 0x1p-40;
      if (std::exchange(distances[row], 0) <= noise * centres_.rough_sizes[labels_[row]]) break;
      if (members[labels_[row]] == 1) continue;
      --members[labels_[row]], ++members[j];
      is_stale_[labels_[row]] = is_stale_[j] = true;
      labels_[row] = Label(j), slacks_[row] = 0;
    }
    checkpoint();
  }
  sums_.start(labels_);
}

void Lloyd::update_centres() {
  const bool is_mean = centres_.metric == Metric::squared;
  List<List<Index>> members(is_mean ? 0 : k_);
  for (Index i = 0; !is_mean && i < n_; ++i) {
    if (is_stale_[labels_[i]]) members[labels_[i]].push_back(i);
  }
  const double work = 100 * double(is_mean ? k_ * centres_.cols : x_.exact.entries());
  parallel_for(k_, work, [&](Index j) {
    if (!is_stale_[j] || sums_.members(j) == 0) return;
    const Scratch<double> position(centres_.cols);
    if (is_mean) {
      sums_.find_mean(j, position.data());
    } else {
      std::copy_n(centres_[j], centres_.cols, position.data());
      find_medians(x_.exact, members[j], position.data(), &reaches_[j * centres_.cols]);
    }
    move_centre(j, position.data());
  });
  std::ranges::fill(is_stale_, false);
}

double Lloyd::mean_variance() const {
  const Index d = centres_.cols;
  Vector sum(d);
  double weight = 0, squares = 0;
  for (Index j = 0; j < k_; ++j) {
    add_scaled(sum.data(), sums_.sum(j), d, 1.0);
    weight += sums_.weight(j), squares += sums_.squares(j);
  }
  scale(sum.data(), d, 1 / weight);
  const double variance = squares / weight - dot(sum.data(), sum.data(), d);
  if (variance >= 0x1p-30 * squares / weight) return variance / double(d);
  // Sparse rows are not centred.
  ColumnSummary columns(x_.exact);
  scale(columns.deviation.data(), d, centres_.frame.scale);
  return dot(columns.deviation.data(), columns.deviation.data(), d) / double(d);
}

double Lloyd::cost() const {
  return sum_abs(cluster_costs(x_.exact, centres_, labels_).data(), k_);
}

// The cost about the means, from the sums unless they cancel.
double Lloyd::estimated_cost() const {
  double squares = 0, explained = 0;
  for (Index j = 0; j < k_; ++j) {
    if (sums_.members(j) == 0) continue;
    squares += sums_.squares(j);
    explained += dot(sums_.sum(j), sums_.sum(j), centres_.cols) / sums_.weight(j);
  }
  const double left = squares - explained;
  return left > 0x1p-24 * squares && explained > 0 ? left : cost();
}

bool Lloyd::converge(const Progress& progress) {
  const double tolerance = progress.tolerance;
  const double enough = tolerance > 0 ? tolerance * mean_variance() : 0;
  double ceiling = kLargest<double>;  // the cost only falls
  while (iterations_ < progress.most_iterations) {
    checkpoint();
    ++iterations_;
    if (std::ranges::count(is_stale_, true) == 0) return true;
    fill_empty_clusters();
    update_centres();
    const double shift = norm(shifts_.data(), k_);
    double gain = 0;
    for (Index j = 0; centres_.metric == Metric::squared && j < k_; ++j)
      gain += sums_.weight(j) * shifts_[j] * shifts_[j];
    assign();
    if (progress.on_iteration)
      progress.on_iteration(centres_.frame.restore(cost(), centres_.metric));
    if (shift > std::sqrt(enough) || gain > tolerance * ceiling) continue;
    if (gain == 0 || gain <= tolerance * (ceiling = estimated_cost())) return true;
  }
  return std::ranges::count(is_stale_, true) == 0;
}

}  // namespace gramian::cluster
