// A step touches only its own sample's columns. All that concerns every column (the penalty, the
// average, new rates) waits for the end of a short period of steps, so sparse data pays for it
// lazily and dense data rarely.
//
// The automatic schedule gives column j the rate 1 / (variance[j] / eta + l2 t / 2), where eta
// falls as a power of t, and never lets one sample push its own score past where its loss ends.
#include "learn/sgd.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/workspace.hpp"
#include "learn/pointwise.hpp"
#include "learn/sgd_rows.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr Index kLookAhead = 8;
constexpr double kSquareDecay = 0.999;

double knob(const char* name, double value) { return getenv(name) ? atof(getenv(name)) : value; }

template <class W>
GRAMIAN_INLINE W get(const double* from) {
  if constexpr (Real<W>)
    return *from;
  else
    return load(from);
}
GRAMIAN_INLINE void put(double* to, double x) { *to = x; }
GRAMIAN_INLINE void put(double* to, V x) { store(to, x); }

// A padded copy of one of the state's matrices. The intercept follows the padding.
struct Block {
  Block(Index outputs, Index stride) : entries(outputs * stride), step(stride) {}
  double* operator[](Index output) { return &entries[output * step]; }
  Vector entries;
  Index step;
};

template <class Rows>
class Stepper {
 public:
  Stepper(Rows rows, const Samples& x, const double* y, const ColumnSummary& columns,
          const SgdOptions& options, SgdState state, Values centres)
      : rows_(std::move(rows)),
        x_(x),
        y_(y),
        options_(options),
        state_(state),
        clock_(state.clock),
        loss_(options.loss),
        automatic_(options.schedule == Schedule::automatic),
        is_plain_(options.rule == StepRule::plain && options.batch_size == 1),
        k_(state.iterate.rows),
        p_(x.cols),
        last_(round_up(p_, 8)),
        stride_(last_ + 8),
        centres_(centres),
        w_(k_, stride_),
        average_(k_, stride_),
        due_(k_, options.penalty.l1 > 0 ? stride_ : 1),
        paid_(due_),
        first_(k_, is_plain_ ? 1 : stride_),
        second_(first_),
        gradient_(first_),
        adapted_(first_),
        variances_(stride_),
        rates_(stride_),
        ones_(stride_, 1),
        scores_(k_),
        slopes_(k_),
        shape_(k_) {
    exchange_state<true>();
    for (Index j = 0; j < p_; ++j) {
      // A rare column's few entries count as if it were less rare, or each would take a leap.
      const double presence = columns.presence[j],
                   size = centres[j] != 0 ? columns.varies(j) * columns.deviation[j]
                                          : columns.root_mean_square(j);
      variances_[j] =
          size * size * (presence < 1 && presence > 0 ? 1 + knob("FLOOR", 0.05) / presence : 1);
      mean_reach_ += size > 0 ? size * size / variances_[j] : 0;
    }
    variances_[last_] = options.intercept;
    mean_reach_ = std::max(mean_reach_ + options.intercept, 1.0);
    mean_weight_ = x.weights ? sum_abs(x.weights, x.rows) / double(x.rows) : 1;
    const bool is_exact = !automatic_ && !x.is_sparse() &&
                          (options.penalty.l1 > 0 || options.average_from > 0 || !is_plain_);
    period_ = is_exact ? 1
                       : std::max<Index>(std::min<Index>(32, x.rows / 8),
                                         x.is_sparse() ? 2 * p_ * x.rows / (x.entries() + 1) : 1);
    period_ = round_up(std::max<Index>(period_, 1), options.batch_size);
    eta0 = options.eta0;
  }

  // Returns the mean loss that the samples had when they were met.
  double run_epoch(std::span<const Index> order) {
    loss_sum_ = 0;
    if (clock_.samples == 0) gauge(order.first(std::min<std::size_t>(order.size(), 64)));
    for (Index begin = 0, n = std::ssize(order); begin < n; begin += period_) {
      const Index end = std::min(begin + period_, n);
      renew_rates(end - begin);
      for (Index at = begin; at < end; at += options_.batch_size) {
        is_plain_ ? step(order, at)
                  : step_by_rule(order, {at, std::min(at + options_.batch_size, end)});
      }
      settle(end - begin);
      if ((work_ += (end - begin) * (x_.entries() / x_.rows + 8) * k_) > 1 << 21)
        work_ = 0, checkpoint();
    }
    flush_losses();
    return loss_sum_ / double(order.size());
  }

  // The average, where there is one, with the zeros that L1 has made in the latest iterate.
  Block answer() {
    Block result = clock_.averaged > 0 ? average_ : w_;
    for (std::size_t e = 0; automatic_ && options_.penalty.l1 > 0 && e < result.entries.size();
         ++e) {
      if (w_.entries[e] == 0 && Index(e) % stride_ != last_) result.entries[e] = 0;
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
      for (Index c = 0; c < k_; ++c)
        scores_[c] = rows_.products(i, w[c], rates_.data()).score + w[c][last_];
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

  double eta0;  // the adaptive schedule lowers it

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
    exchange(state_.first_moment, first_, false);
    exchange(state_.second_moment, second_, false);
  }

  // A first look at the level and size of the residuals, before any step depends on them.
  void gauge(std::span<const Index> some) {
    clock_.residual_size = clock_.slope_size = clock_.squared_slope = 1;
    if (!automatic_ || !is_regression(loss_.kind)) return;
    Vector residuals;
    for (const Index i : some) {
      if (x_.weight(i) > 0)
        residuals.push_back(y_[i] - rows_.products(i, w_[0], rates_.data()).score - w_[0][last_]);
    }
    if (residuals.empty()) return;
    std::sort(residuals.begin(), residuals.end());
    const double level = options_.intercept ? residuals[residuals.size() / 2] : 0;
    w_[0][last_] += level;
    double size = 0;
    for (const double r : residuals) size += std::abs(r - level) / double(residuals.size());
    clock_.residual_size = size > 0 ? size : level != 0 ? std::abs(level) : 1;
    clock_.slope_size = std::abs(loss_.slope(clock_.residual_size + loss_.piecewise.dead_zone, 0));
    clock_.squared_slope = clock_.slope_size * clock_.slope_size;
  }

  void renew_rates(Index count) {
    if (!automatic_) {
      if (rates_[0] == 0) std::fill_n(rates_.begin(), p_, 1.0), rates_[last_] = options_.intercept;
      return;
    }
    // A slope times this is a distance in scores.
    const double leverage = is_regression(loss_.kind) ? clock_.residual_size / clock_.slope_size
                            : loss_.kind == LossKind::logistic ? knob("LLOG", 8)
                            : loss_.piecewise.stiffness == 2   ? knob("LSQ", 0.5)
                                                               : knob("LHINGE", 2);
    const double batch = std::min(double(options_.batch_size),
                                  std::sqrt(mean_reach_ * double(options_.batch_size))) /
                         double(options_.batch_size);
    const double t = clock_.samples + double(count) / 2;
    const double eta = knob("ETA", 1) * leverage * batch / (mean_reach_ * mean_weight_) *
                       std::pow(1 + t / (knob("T0", 30) * mean_reach_), -knob("POW", 0.5));
    const V inverse(1 / eta), decay(options_.penalty.l2 * (t + double(count)) / knob("C", 2));
    for (Index j = 0; j < last_; j += kLanes<double>) {
      const V variance = load(&variances_[j]);
      store(&rates_[j], select(variance > V(0), V(1) / mul_add(variance, inverse, decay), V(0)));
    }
    rates_[last_] = options_.intercept * eta;
  }

  GRAMIAN_INLINE double named_rate() const {
    switch (options_.schedule) {
      case Schedule::automatic: return 1;
      case Schedule::optimal: return 1 / (alpha_ * (optimal_start_ + clock_.steps));
      case Schedule::invscaling:
        return eta0 / (options_.power_t == 0.25  ? std::sqrt(std::sqrt(clock_.steps + 1))
                       : options_.power_t == 0.5 ? std::sqrt(clock_.steps + 1)
                                                 : std::pow(clock_.steps + 1, options_.power_t));
      default: return eta0;
    }
  }

  // Leaves the sample's weighted slopes in slopes_, tempered for a step of these rates.
  GRAMIAN_INLINE void find_slopes(std::span<const Index> order, Index at) {
    if (at + 2 * kLookAhead < std::ssize(order)) {
      rows_.prefetch_start(order[at + 2 * kLookAhead]);
      rows_.prefetch_row(order[at + kLookAhead]);
      prefetch(y_ + order[at + kLookAhead]);
      if (x_.weights) prefetch(x_.weights + order[at + kLookAhead]);
    }
    const Index i = order[at];
    const double y = y_[i], weight = x_.weight(i);
    double reach = 0, room = 0, size = 0;
    for (Index c = 0; c < k_; ++c) {
      const RowProducts products = rows_.products(i, w_[c], rates_.data());
      scores_[c] = products.score * w_scale_ + w_[c][last_];
      reach = (products.reach + rates_[last_]) * weight;
    }
    if (k_ == 1) {
      const double score = scores_[0];
      slopes_[0] = loss_.slope(score, y);
      size = std::abs(slopes_[0]);
      room = is_regression(loss_.kind)          ? std::abs(score - y)
             : loss_.kind == LossKind::logistic ? 3 + std::max(-y * score, 0.0)
                                                : 1 - y * score;
      pending_[0][held_] = score, pending_[1][held_] = y, pending_[2][held_] = weight;
      if (++held_ == kHeld) flush_losses();
    } else {
      loss_sum_ += weight * loss_.at_classes(scores_.data(), k_, Index(y), nullptr, slopes_.data(),
                                             shape_.data());
      size = 2 * std::abs(slopes_[Index(y)]);
      room = (loss_.kind == LossKind::logistic ? 3 : 1) +
             *std::max_element(scores_.begin(), scores_.end()) - scores_[Index(y)];
    }
    const double factor =
        automatic_ && size * reach > room && size > 0 ? weight * room / (size * reach) : weight;
    for (Index c = 0; c < k_; ++c) slopes_[c] = weight > 0 ? slopes_[c] * factor : 0;
    if (size > 0 && weight > 0) sizes_[0] += size, sizes_[1] += room, sizes_[2] += 1;
    sizes_[3] += slopes_[0] * slopes_[0];
  }

  GRAMIAN_INLINE void step(std::span<const Index> order, Index at) {
    find_slopes(order, at);
    const double eta = named_rate();
    // A rate that all columns share lets the L2 penalty be one factor, exactly.
    if (!automatic_ && (w_scale_ *= std::max(1 - eta * options_.penalty.l2, 0.0)) < 1e-9)
      apply_scale();
    for (Index c = 0; c < k_; ++c) {
      if (slopes_[c] == 0) continue;
      rows_.add(order[at], automatic_ ? -slopes_[c] : -eta * slopes_[c] / w_scale_, rates_.data(),
                w_[c]);
      w_[c][last_] -= eta * rates_[last_] * slopes_[c];
    }
    elapsed_ += eta;
    clock_.steps += 1;
  }

  void step_by_rule(std::span<const Index> order, Range batch) {
    for (Index at = batch.begin; at < batch.end; ++at) {
      find_slopes(order, at);
      for (Index c = 0; c < k_; ++c) {
        rows_.add(order[at], slopes_[c] / double(batch.size()), ones_.data(), gradient_[c]);
        gradient_[c][last_] += slopes_[c] / double(batch.size());
      }
    }
    // Automatic rates are per sample, and named ones per step.
    const double eta = automatic_ ? double(batch.size()) : named_rate(), t = clock_.steps += 1;
    const StepRule rule = options_.rule;
    const bool has_momentum = rule == StepRule::momentum || rule == StepRule::adam,
               adapts = rule >= StepRule::adagrad;
    const double keep = has_momentum ? options_.momentum : 0,
                 unbias = rule == StepRule::adam ? 1 / (1 - std::pow(keep, t)) : 1;
    // Classical momentum sums gradients, where the others average them.
    const double boost = rule == StepRule::momentum && !automatic_ ? 1 / (1 - keep) : 1;
    const double keep_square = rule == StepRule::adagrad ? 1 : kSquareDecay;
    const double to_mean = rule != StepRule::adagrad
                               ? (1 - kSquareDecay) / (1 - std::pow(kSquareDecay, t))
                           : automatic_ ? 1 / t
                                        : 1;
    const double typical = clock_.squared_slope / double(batch.size());
    for (Index c = 0; c < k_; ++c) {
      const auto update = [&, c]<class W>(Index j) GRAMIAN_INLINE_LAMBDA {
        const W g = get<W>(gradient_[c] + j), first = keep * get<W>(first_[c] + j) + (1 - keep) * g;
        const W second = keep_square * get<W>(second_[c] + j) + g * g;
        W rate = get<W>(&rates_[j]) * boost;
        if (adapts && !automatic_) rate /= lanes::sqrt(second * to_mean) + 1e-8;
        if (adapts && automatic_) {  // relative to the square that the column's variance predicts
          const W expected = get<W>(&variances_[j]) * typical + 1e-300;
          rate *= lanes::sqrt(expected / mul_add(second, W(to_mean), expected * 0.25));
        }
        put(w_[c] + j, get<W>(w_[c] + j) - (eta * unbias) * rate * first);
        put(first_[c] + j, first), put(second_[c] + j, second), put(gradient_[c] + j, W(0)),
            put(adapted_[c] + j, rate);
      };
      rows_.for_touched(order.subspan(batch.begin, batch.size()), update);
      update.template operator()<double>(last_);
    }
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
        averages ? double(count) * (automatic_ ? std::pow(clock_.samples, knob("AVG", 2)) : 1) : 0;
    const double share = averages ? weight / (clock_.averaged += weight) : 0,
                 time = std::exchange(elapsed_, 0);
    const V l1(options_.penalty.l1 * time),
        half_l2(automatic_ || !is_plain_ ? options_.penalty.l2 * time / 2 : 0);
    for (Index c = 0; c < k_ && (averages || options_.penalty.l1 > 0 || !is_plain_); ++c) {
      const double* const rates = is_plain_ ? rates_.data() : adapted_[c];
      for (Index j = 0; j < last_; j += kLanes<double>) {
        const V rate = load(rates + j), shrink = V(1) / mul_add(rate, half_l2, V(1));
        V w = load(w_[c] + j) * shrink;
        if (options_.penalty.l1 > 0) w = pay_l1(w, rate * l1, due_[c] + j, paid_[c] + j);
        store(average_[c] + j, mul_add(V(share), w - load(average_[c] + j), load(average_[c] + j)));
        store(w_[c] + j, w * shrink);
      }
      average_[c][last_] += share * (w_[c][last_] - average_[c][last_]);
    }
    const double blend = std::min(sizes_[2] / 64, 1.0), seen = std::max(sizes_[2], 1.0);
    clock_.slope_size += blend * (sizes_[0] / seen - clock_.slope_size);
    clock_.residual_size += blend * (sizes_[1] / seen - clock_.residual_size);
    clock_.squared_slope +=
        std::min(double(count) / 256, 1.0) * (sizes_[3] / double(count) - clock_.squared_slope);
    sizes_ = {};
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

  // Values wait to be computed a vector at a time, since no step needs them.
  void flush_losses() {
    V sum(0);
    for_each_vector<double>(0, std::exchange(held_, 0), [&](Index i, auto lanes) {
      const V weight = lanes.load(pending_[2] + i);
      sum += select(
          weight > V(0),
          weight * loss_.at(lanes.load(pending_[0] + i), lanes.load(pending_[1] + i)).value, V(0));
    });
    loss_sum_ += reduce_add(sum);
  }

  Rows rows_;
  const Samples& x_;
  const double* y_;
  const SgdOptions& options_;
  SgdState state_;
  SgdState::Clock& clock_;
  const Pointwise loss_;
  const bool automatic_, is_plain_;
  const Index k_, p_, last_, stride_;
  Values centres_;
  Block w_, average_, due_, paid_, first_, second_, gradient_, adapted_;
  Vector variances_, rates_, ones_, scores_, slopes_, shape_;
  Index period_, work_ = 0;
  double mean_reach_ = 0, mean_weight_, w_scale_ = 1, elapsed_ = 0, loss_sum_ = 0;
  std::array<double, 4> sizes_{};

  // Bottou's choice: the first step suits a coefficient of the size that the penalty expects.
  const double alpha_ = options_.penalty.l1 + options_.penalty.l2 > 0
                            ? options_.penalty.l1 + options_.penalty.l2
                            : options_.eta0;
  const double optimal_start_ =
      std::pow(alpha_, -0.75) * std::max(1.0, is_regression(loss_.kind) || k_ > 1
                                                  ? 1
                                                  : loss_.slope(-std::pow(alpha_, -0.25), 1));

  static constexpr Index kHeld = 256;
  double pending_[3][kHeld];  // scores, targets and weights
  Index held_ = 0;
};

// Fisher and Yates.
void shuffle(std::span<Index> order, std::uint64_t seed) {
  for (std::uint64_t i = order.size(); i > 1; --i) {
    const double unit = double(random_bits(seed + i) >> 11) * 0x1p-53;
    std::swap(order[i - 1], order[std::uint64_t(unit * double(i))]);
  }
}

template <class Rows>
void run_epochs(Stepper<Rows>&& stepper, std::span<const Index> train,
                std::span<const Index> validation, const SgdOptions& options, SgdState state,
                Coefficients model, Progress& progress) {
  std::vector<Index> order(train.begin(), train.end());
  double best = INFINITY;
  progress.outcome = progress.tolerance < 0 ? Outcome::converged : Outcome::out_of_iterations;
  for (Index stale = 0; !progress.exhausted();) {
    if (options.shuffle)
      shuffle(order, random_bits(options.seed + std::uint64_t(state.clock.samples)));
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
    if (options.schedule != Schedule::adaptive || stepper.eta0 <= 1e-6) {
      progress.outcome = Outcome::converged;
      break;
    }
    stepper.eta0 /= 5;
    stale = 0;
  }
  stepper.finish(model);

  // Only a loss whose slope has no bound can run away.
  const bool can_explode = Piecewise::of(options.loss).high == Piecewise::kHuge &&
                           options.loss.kind != LossKind::logistic;
  const double last = progress.history.back();
  const bool exploded = can_explode && options.schedule != Schedule::automatic && last > 1e6 &&
                        last > 1e6 * stepper.loss_of_zero(train);
  if (exploded || !std::isfinite(last) || !is_finite(model.coef))
    progress.outcome = Outcome::diverged;
}

}  // namespace

void run_sgd(const Samples& x, const double* y, const ColumnSummary& columns,
             std::span<const Index> train, std::span<const Index> validation,
             const SgdOptions& options, SgdState state, Coefficients model, Progress& progress) {
  Vector centres(round_up(x.cols, 8));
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
