// Steps on a batch's gradient: plain, with momentum, or at rates that adapt to its past squares.
#pragma once

#include "learn/moments.hpp"
#include "learn/sgd_pace.hpp"

namespace gramian {

class BatchRule {
 public:
  // The intercept's entry is at `last`.
  BatchRule(const SgdOptions& options, Index outputs, Index last, Index stride)
      : first(outputs, stride),
        second(first),
        adapted(first),
        options_(options),
        outputs_(outputs),
        last_(last),
        gradient_(first),
        ones_(stride, 1) {}

  // Adds a sample to the gradient of output c.
  template <class Rows>
  GRAMIAN_INLINE void gather(const Rows& rows, Index i, Index c, double slope) {
    rows.template add<1>(&i, {slope}, ones_.data(), gradient_[c]);
    gradient_[c][last_] += slope;
  }

  // Moves the columns that the batch touches, and clears their gradient.
  template <class Rows>
  void step(Rows& rows, std::span<const Index> batch, double eta, const Pace& pace,
            const SgdState::Clock& clock, Block& w) {
    const double t = clock.steps;
    const StepRule rule = options_.rule;
    const bool has_momentum = rule == StepRule::momentum || rule == StepRule::adam,
               adapts = rule >= StepRule::adagrad;
    const double keep = has_momentum ? options_.momentum : 0,
                 unbias = rule == StepRule::adam ? 1 / gathered_share(keep, t) : 1;
    // Classical momentum sums gradients, where the others average them.
    const double boost = rule == StepRule::momentum && !pace.automatic ? 1 / (1 - keep) : 1;
    const double keep_square = rule == StepRule::adagrad ? 1 : kSquareDecay;
    const double to_mean = rule != StepRule::adagrad
                               ? (1 - kSquareDecay) / gathered_share(kSquareDecay, t)
                           : pace.automatic ? 1 / t
                                            : 1;
    const double typical = clock.squared_slope / double(batch.size());
    for (Index c = 0; c < outputs_; ++c) {
      const auto update = [&, c]<class W>(Index j) GRAMIAN_INLINE_LAMBDA {
        const W g = get<W>(gradient_[c] + j), mean = running_average(get<W>(first[c] + j), g, keep);
        const W square = keep_square * get<W>(second[c] + j) + g * g;
        W rate = get<W>(&pace.rates[j]) * boost;
        if (adapts && !pace.automatic)
          rate =
              lanes::select<W>(square > W(0), rate / (lanes::sqrt(square * to_mean) + 1e-8), W(0));
        if (adapts &&
            pace.automatic) {  // relative to the square that the column's variance predicts
          const W expected = get<W>(&pace.variances[j]) * typical + 1e-300;
          rate *= lanes::sqrt(expected / mul_add(square, W(to_mean), expected * 0.25));
        }
        put(w[c] + j, get<W>(w[c] + j) - (eta * unbias) * rate * mean);
        put(first[c] + j, mean), put(second[c] + j, square), put(gradient_[c] + j, W(0)),
            put(adapted[c] + j, rate);
      };
      rows.for_touched(batch, update);
      update.template operator()<double>(last_);
    }
  }

  Block first, second;  // moments
  Block adapted;        // the rate that each coefficient last moved at

 private:
  static constexpr double kSquareDecay = 0.999;

  template <class W>
  static GRAMIAN_INLINE W get(const double* from) {
    if constexpr (Real<W>)
      return *from;
    else
      return load(from);
  }
  static GRAMIAN_INLINE void put(double* to, double x) { *to = x; }
  static GRAMIAN_INLINE void put(double* to, Vec<double> x) { store(to, x); }

  const SgdOptions& options_;
  Index outputs_, last_;
  Block gradient_;
  Vector ones_;
};

}  // namespace gramian
