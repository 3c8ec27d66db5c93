// A step touches only its own sample's columns. All that concerns every column (the penalty, the
// average, new rates) waits for the end of a short period of steps, so sparse data pays for it
// lazily and dense data rarely.
#include "learn/sgd.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/workspace.hpp"
#include "learn/sgd_pace.hpp"
#include "learn/sgd_rows.hpp"
#include "learn/sgd_rules.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr Index kLookAhead = 12, kGroup = 4;

// Losses wait here to be computed a vector at a time, since no step needs them.
class LossTally {
 public:
  explicit LossTally(LossSpec spec) : loss_(spec) {}

  GRAMIAN_INLINE void add(double score, double y, double weight) {
    scores_[held_] = score, targets_[held_] = y, weights_[held_] = weight;
    if (++held_ == kRoom) flush();
  }
  void add(double weighted_loss) { sum_ += weighted_loss; }
  double take() { return flush(), std::exchange(sum_, 0); }

 private:
  void flush() {
    V sum(0);
    for_each_vector<double>(0, std::exchange(held_, 0), [&](Index i, auto lanes) {
      const V weight = lanes.load(weights_ + i);
      const V value = loss_.at(lanes.load(scores_ + i), lanes.load(targets_ + i)).value;
      sum += select(weight > V(0), weight * value, V(0));
    });
    sum_ += reduce_add(sum);
  }

  static constexpr Index kRoom = 256;
  const Pointwise loss_;
  double scores_[kRoom], targets_[kRoom], weights_[kRoom], sum_ = 0;
  Index held_ = 0;
};

template <class Rows>
class Stepper {
 public:
  Stepper(Rows rows, const Samples& x, const double* y, const ColumnSummary& columns,
          const SgdOptions& options, SgdState state, Values centres)
      : pace(x, columns, centres, options, state.clock, state.iterate.rows),
        rows_(std::move(rows)),
        x_(x),
        y_(y),
        options_(options),
        state_(state),
        centres_(centres) {
    exchange_state<true>();
    // scikit-learn's rules penalize and average at every step, which dense data can afford.
    const bool each_step = !automatic_ && !x.is_sparse() &&
                           (options.penalty.l1 > 0 || options.average_from > 0 || !is_plain_);
    const Index amortized = x.is_sparse() ? 4 * p_ * x.rows / (x.entries() + 1) : 1;
    period_ = round_up(
        each_step
            ? 1
            : std::max({round_down(std::min<Index>(x.rows > 4096 ? 64 : 32, x.rows / 4), kGroup),
                        amortized, Index{1}}),
        options.batch_size);
  }

  // Returns the mean loss that the samples had when they were met.
  double run_epoch(std::span<const Index> order) {
    const bool in_groups = automatic_ && is_plain_ && k_ == 1 && order.size() >= 32;
    if (clock_.samples == 0) gauge(order.first(std::min<std::size_t>(order.size(), 64)));
    for (Index begin = 0, n = std::ssize(order); begin < n; begin += period_) {
      const Index end = std::min(begin + period_, n);
      pace.renew(end - begin, w_[0]);
      Index at = begin;
      for (; in_groups && at + kGroup <= end; at += kGroup) step_group(order, at);
      for (; at < end; at += options_.batch_size) {
        is_plain_ ? step(order, at)
                  : step_by_rule(order, {at, std::min(at + options_.batch_size, end)});
      }
      settle(end - begin);
      if ((work_ += (end - begin) * (x_.entries() / x_.rows + 8) * k_) > 1 << 21)
        work_ = 0, checkpoint();
    }
    return tally_.take() / double(order.size());
  }

  // The average, where there is one, less the slight entries that L1 has zeroed in the latest
  // iterate.
  Block answer() {
    Block result = clock_.averaged > 0 ? average_ : w_;
    const double unit = is_regression(loss_.kind) ? clock_.residual_size : 1;
    for (std::size_t e = 0; automatic_ && options_.penalty.l1 > 0 && e < result.entries.size();
         ++e) {
      const Index j = Index(e) % stride_;
      const bool is_slight =
          std::abs(result.entries[e]) * std::sqrt(pace.variances[j]) < 0.03 * unit;
      if (w_.entries[e] == 0 && is_slight && j != last_) result.entries[e] = 0;
    }
    return result;
  }

  double penalty() {
    double sum = 0;
    for (Index c = 0; c < k_; ++c)
      sum += options_.penalty.l1 * sum_abs(w_[c], last_) +
             options_.penalty.l2 / 2 * dot(w_[c], w_[c], last_);
    return sum;
  }

  double mean_loss(Block w, std::span<const Index> chosen) {
    double sum = 0;
    for (const Index i : chosen) {
      for (Index c = 0; c < k_; ++c) scores_[c] = products(i, w[c]).score + w[c][last_];
      sum += x_.weight(i) * (k_ == 1 ? loss_.at(scores_[0], y_[i]).value
                                     : loss_.at_classes(scores_.data(), k_, Index(y_[i]), nullptr,
                                                        slopes_.data(), shape_.data()));
    }
    return sum / double(chosen.size());
  }
  double loss_of_zero(std::span<const Index> chosen) {
    return mean_loss(Block(k_, stride_), chosen);
  }

  void finish(Coefficients model) {
    Block result = answer();
    for (Index c = 0; c < k_; ++c) {
      std::copy_n(result[c], p_, model.coef.at(c, 0));
      model.intercept[c] = result[c][last_] - dot(result[c], centres_.data(), p_);
    }
    exchange_state<false>();
  }

  Pace pace;

 private:
  // The state holds intercepts for uncentred columns, since the centres change from call to call.
  template <bool In>
  void exchange_state() {
    const auto exchange = [&](Matrix<double> kept, Block& block, bool is_model) {
      for (Index c = 0; block.step > 1 && c < k_; ++c) {
        In ? std::copy_n(kept.at(c, 0), p_, block[c]) : std::copy_n(block[c], p_, kept.at(c, 0));
        const double shift = is_model ? dot(block[c], centres_.data(), p_) : 0;
        In ? block[c][last_] = kept(c, p_) + shift : kept(c, p_) = block[c][last_] - shift;
      }
    };
    exchange(state_.iterate, w_, true);
    exchange(state_.average, average_, true);
    exchange(state_.l1_due, due_, false);
    exchange(state_.l1_paid, paid_, false);
    exchange(state_.first_moment, rule_.first, false);
    exchange(state_.second_moment, rule_.second, false);
  }

  // Starts a regression's intercept at the median residual of a few samples.
  void gauge(std::span<const Index> some) {
    Vector residuals;
    for (const Index i : some) {
      if (x_.weight(i) > 0 && automatic_ && is_regression(loss_.kind))
        residuals.push_back(y_[i] - products(i, w_[0]).score - w_[0][last_]);
    }
    if (residuals.empty()) return pace.begin(1);
    std::sort(residuals.begin(), residuals.end());
    const double level = options_.intercept ? residuals[residuals.size() / 2] : 0;
    w_[0][last_] += level;
    double size = 0;
    for (const double r : residuals) size += std::abs(r - level) / double(residuals.size());
    pace.begin(size > 0 ? size : level != 0 ? std::abs(level) : 1);
  }

  GRAMIAN_INLINE void look_ahead(std::span<const Index> order, Index at) const {
    if (at + 2 * kLookAhead < std::ssize(order)) {
      rows_.prefetch_start(order[at + 2 * kLookAhead]);
      rows_.prefetch_row(order[at + kLookAhead]);
      prefetch(y_ + order[at + kLookAhead]);
      if (x_.weights) prefetch(x_.weights + order[at + kLookAhead]);
    }
  }

  GRAMIAN_INLINE RowProducts products(Index i, const double* w) const {
    return rows_.template products<1>(&i, w, rates_.data())[0];
  }

  // With one output: the sample's weighted and tempered slope, where `crowd` samples step at once.
  GRAMIAN_INLINE double find_slope(Index i, RowProducts found, double crowd) {
    const double y = y_[i], weight = x_.weight(i) * pace.weight_scale;
    if (weight == 0) return 0;
    const double score = found.score * w_scale_ + w_[0][last_], slope = loss_.slope(score, y);
    const double distance = is_regression(loss_.kind) ? std::abs(score - y) : 1 - y * score;
    tally_.add(score, y, weight);
    return weight * slope *
           pace.temper(found.score, std::abs(slope), distance,
                       (found.reach + rates_[last_]) * weight * crowd);
  }

  // A step is a long chain of dependent operations. A few samples that are scored before any of
  // them moves the coefficients run their chains side by side.
  GRAMIAN_INLINE void step_group(std::span<const Index> order, Index at) {
    const double crowd =
        loss_.kind != LossKind::logistic && loss_.piecewise.high == Piecewise::kHuge ? kGroup / 2
                                                                                     : 1;
    for (Index g = 0; g < kGroup; ++g) look_ahead(order, at + g);
    const auto found = rows_.template products<kGroup>(&order[at], w_[0], rates_.data());
    std::array<double, kGroup> pulls;
    double total = 0, size = 0;
    for (Index g = 0; g < kGroup; ++g) {
      total += pulls[g] = -find_slope(order[at + g], found[g], crowd);
      size += std::abs(pulls[g]);
    }
    if (size != 0) rows_.template add<kGroup>(&order[at], pulls, rates_.data(), w_[0]);
    w_[0][last_] += rates_[last_] * total;
    elapsed_ += kGroup;
    clock_.steps += kGroup;
  }

  // Leaves the sample's weighted and tempered slopes in slopes_.
  GRAMIAN_INLINE void find_slopes(std::span<const Index> order, Index at) {
    look_ahead(order, at);
    const Index i = order[at];
    if (k_ == 1) return void(slopes_[0] = find_slope(i, products(i, w_[0]), 1));
    const double y = y_[i], weight = x_.weight(i) * pace.weight_scale;
    if (weight == 0) return void(std::fill(slopes_.begin(), slopes_.end(), 0.0));
    const auto label = Index(y);
    double reach = 0, rival = -kLargest<double>;
    for (Index c = 0; c < k_; ++c) {
      const RowProducts found = products(i, w_[c]);
      scores_[c] = found.score * w_scale_ + w_[c][last_];
      reach = (found.reach + rates_[last_]) * weight;
      if (c != label) rival = std::max(rival, scores_[c]);
    }
    tally_.add(weight *
               loss_.at_classes(scores_.data(), k_, label, nullptr, slopes_.data(), shape_.data()));
    const double factor = weight * pace.temper(scores_[0] - w_[0][last_], std::abs(slopes_[label]),
                                               1 + rival - scores_[label], 2 * reach);
    for (double& slope : slopes_) slope *= factor;
  }

  GRAMIAN_INLINE void step(std::span<const Index> order, Index at) {
    find_slopes(order, at);
    const double eta = pace.factor();
    // A rate that all columns share lets the L2 penalty be one factor, exactly.
    if (!automatic_ && (w_scale_ *= std::max(1 - eta * options_.penalty.l2, 0.0)) < 1e-9)
      apply_scale();
    for (Index c = 0; c < k_; ++c) {
      if (slopes_[c] == 0) continue;
      const double pull = automatic_ ? -slopes_[c] : -eta * slopes_[c] / w_scale_;
      rows_.template add<1>(&order[at], {pull}, rates_.data(), w_[c]);
      w_[c][last_] -= eta * rates_[last_] * slopes_[c];
    }
    elapsed_ += eta;
    clock_.steps += 1;
  }

  void step_by_rule(std::span<const Index> order, Range batch) {
    for (Index at = batch.begin; at < batch.end; ++at) {
      find_slopes(order, at);
      for (Index c = 0; c < k_; ++c)
        rule_.gather(rows_, order[at], c, slopes_[c] / double(batch.size()));
    }
    // Automatic rates are per sample, and named ones per step.
    const double eta = automatic_ ? double(batch.size()) : pace.factor();
    clock_.steps += 1;
    rule_.step(rows_, order.subspan(batch.begin, batch.size()), eta, pace, clock_, w_);
    elapsed_ += eta;
  }

  void apply_scale() {
    for (Index c = 0; w_scale_ != 1 && c < k_; ++c) scale(w_[c], last_, w_scale_);
    w_scale_ = 1;
  }

  // The average is taken half way through the L2 shrinkage, where the period's bias cancels.
  void settle(Index count) {
    apply_scale();
    clock_.samples += double(count);
    const bool averages = automatic_ || (options_.average_from > 0 &&
                                         clock_.samples >= double(options_.average_from));
    const double weight =
        averages ? double(count) * (automatic_ ? std::pow(clock_.samples, 3) : 1) : 0;
    const double share = averages ? weight / (clock_.averaged += weight) : 0,
                 time = std::exchange(elapsed_, 0);
    const V l1(options_.penalty.l1 * time),
        half_l2(automatic_ || !is_plain_ ? options_.penalty.l2 * time / 2 : 0);
    for (Index c = 0; c < k_ && (averages || options_.penalty.l1 > 0 || !is_plain_); ++c) {
      const double* const rates = is_plain_ ? rates_.data() : rule_.adapted[c];
      for (Index j = 0; j < last_; j += kLanes<double>) {
        const V rate = load(rates + j), shrink = V(1) / mul_add(rate, half_l2, V(1));
        V w = load(w_[c] + j) * shrink;
        if (options_.penalty.l1 > 0) w = pay_l1(w, rate * l1, due_[c] + j, paid_[c] + j);
        store(average_[c] + j, mul_add(V(share), w - load(average_[c] + j), load(average_[c] + j)));
        store(w_[c] + j, w * shrink);
      }
      average_[c][last_] += share * (w_[c][last_] - average_[c][last_]);
    }
    pace.absorb(count);
  }

  // Tsuruoka's cumulative penalty: what a coefficient could not pay for lack of size stays due, so
  // that noise does not revive it.
  GRAMIAN_INLINE V pay_l1(V w, V more, double* due, double* paid) const {
    const V total = load(due) + more, received = load(paid);
    const V kept =
        select(w > V(0), max(w - (total + received), V(0)), min(w + (total - received), V(0)));
    store(due, total);
    store(paid, received + (kept - w));
    return kept;
  }

  Rows rows_;
  const Samples& x_;
  const double* y_;
  const SgdOptions& options_;
  SgdState state_;
  Values centres_;
  SgdState::Clock& clock_ = state_.clock;
  const Vector& rates_ = pace.rates;
  const Pointwise loss_{options_.loss};
  const bool automatic_ = pace.automatic;
  const bool is_plain_ = options_.rule == StepRule::plain && options_.batch_size == 1;
  const Index k_ = state_.iterate.rows, p_ = x_.cols, last_ = Layout(p_).last,
              stride_ = Layout(p_).stride;

  Block w_{k_, stride_}, average_ = w_;
  // These have no room unless they are used.
  Block due_{k_, options_.penalty.l1 > 0 ? stride_ : 1}, paid_ = due_;
  BatchRule rule_{options_, k_, last_, is_plain_ ? 1 : stride_};
  Vector scores_ = Vector(k_), slopes_ = scores_, shape_ = scores_;
  Index period_, work_ = 0;
  double w_scale_ = 1, elapsed_ = 0;
  LossTally tally_{options_.loss};
};

template <class Rows>
void run_epochs(Stepper<Rows>&& stepper, std::span<const Index> train,
                std::span<const Index> validation, const SgdOptions& options, SgdState state,
                Coefficients model, Progress& progress) {
  List<Index> order(train.begin(), train.end());
  double best = INFINITY;
  progress.outcome = progress.tolerance < 0 ? Outcome::converged : Outcome::out_of_iterations;
  for (Index stale = 0; !progress.exhausted();) {
    if (options.shuffle)
      shuffle(std::span(order), random_bits(options.seed) + std::uint64_t(state.clock.samples));
    const double loss = stepper.run_epoch(order);
    progress.record(loss + stepper.penalty());
    if (!std::isfinite(progress.history.back())) break;
    if (progress.tolerance < 0) continue;

    const double value = validation.empty() ? progress.history.back()
                                            : stepper.mean_loss(stepper.answer(), validation);
    // A fit that is all but perfect would gain the same share for ever.
    stale = value < best - progress.tolerance * (value + progress.tolerance * progress.history[0])
                ? 0
                : stale + 1;
    best = std::min(best, value);
    if (stale < options.patience) continue;
    if (options.schedule != Schedule::adaptive || stepper.pace.eta0 <= 1e-6) {
      progress.outcome = Outcome::converged;
      break;
    }
    stepper.pace.eta0 /= 5;
    stale = 0;
  }
  stepper.finish(model);

  // Only a loss whose slope has no bound can run away.
  const bool can_explode = Piecewise::of(options.loss).high == Piecewise::kHuge &&
                           options.loss.kind != LossKind::logistic;
  const double last = progress.history.back();
  const bool exploded = can_explode && options.schedule != Schedule::automatic && last > 1e6 &&
                        last > 1e6 * stepper.loss_of_zero(train);
  if (exploded || !std::isfinite(last) || !is_finite(model.coef) ||
      !all_finite(model.intercept, model.coef.rows))
    progress.outcome = Outcome::diverged;
}

}  // namespace

void run_sgd(const Samples& x, const double* y, const ColumnSummary& columns,
             std::span<const Index> train, std::span<const Index> validation,
             const SgdOptions& options, SgdState state, Coefficients model, Progress& progress) {
  Vector centres(Layout(x.cols).last);
  bool is_centred = false;
  for (Index j = 0; options.intercept && options.schedule == Schedule::automatic && j < x.cols;
       ++j) {
    is_centred |= (centres[j] = columns.presence[j] == 1 ? columns.mean[j] : 0) != 0;
  }
  progress.method = "sgd";
  const auto run = [&](auto rows) {
    run_epochs(Stepper(std::move(rows), x, y, columns, options, state, centres), train, validation,
               options, state, model, progress);
  };
  if (x.is_sparse()) return run(SparseRows{x, is_centred ? centres.data() : nullptr});
  x.dense.write([&]<Real T>(Matrix<T> typed) { run(DenseRows<T>{typed, centres.data()}); });
}

}  // namespace gramian
