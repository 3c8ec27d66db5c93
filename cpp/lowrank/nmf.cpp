// The factors improve in turn, and then both are carried on along their last move (after Ang and
// Gillis). The share that is carried grows while the objective falls, and shrinks when it rises.
// Carrying each on before the other's step would be unstable above a share of a half.
#include "lowrank/nmf.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "lowrank/nmf_iterate.hpp"

namespace gramian::nmf {
namespace {

// The share of a factor's mean entry below which multiplicative steps never go.
constexpr double kDust = 1e-20;
constexpr Index kWindow = 4;          // the iterations over which the pace is judged
constexpr Index kMostForNewton = 64;  // components, whose cube is what a row's step costs

bool is_mostly_zero(const Samples& x, const Survey& survey) {
  return 4 * survey.positive < x.rows * x.cols;
}

// Where entries are seldom zero, least squares come near a divergence's minimum much sooner.
bool starts_from_squares(const Samples& x, const Survey& survey, const Model& model) {
  const bool is_like_squares = model.beta >= 0.5 && model.beta != 2;
  return is_like_squares && !model.trusts_start && !survey.missing && !is_mostly_zero(x, survey);
}
constexpr Model kSquares{2, Solver::coordinates, {}, {}, false, {}};

class Alternation {
 public:
  Alternation(const Samples& x, const Survey& survey, const Model& model, ConstMatrix<double> w,
              ConstMatrix<double> v, bool moves_v)
      : survey_(survey),
        model_(model),
        moves_v_(moves_v),
        x_(x, compresses(x), moves_v),
        w_(w),
        v_(v),
        w_side_{x_.rows, survey, model_, model.on_w, kDust * w_.mean()},
        v_side_{x_.columns, survey, model_, model.on_v, kDust * v_.mean()} {}

  // Returns the divergence.
  double fit(Progress& progress) {
    iterate(progress);
    // Where a step all but empties a component in one factor, the next swells it in the other.
    if (is_free()) balance(w_, v_, {0, 1}, {0, 1}, 10);
    double divergence;
    if (has_gram() && !is_multiplicative()) {
      solve_squares(w_side_, w_.plain, v_.plain, progress.tolerance / 100, &divergence);
      return divergence;
    }
    return std::max(divergence_of(w_side_, w_.plain, v_.plain), 0.0);
  }

  void iterate(Progress& progress) {
    const bool warms_up = model_.beta == 1 && !is_multiplicative();
    if (warms_up || starts_from_squares(x_.rows, survey_, model_)) lift_zeros();
    if (warms_up) warm_up();
    const std::unique_ptr<RowUpdate> on_w = update_for(w_side_);
    const std::unique_ptr<RowUpdate> on_v = moves_v_ ? update_for(v_side_) : nullptr;
    const bool balances = moves_v_ && is_penalized(model_.on_w) && is_penalized(model_.on_v);
    // Logarithms and multiplicative steps cannot do with entries that are carried down to zero.
    const double kept = model_.beta == 2 && !is_multiplicative() ? 0 : 0.5;
    // Logarithms cost as much as a multiplicative step, so few of those measure the objective.
    const Index period = is_multiplicative() && model_.beta != 2 ? kWindow : 1;
    Momentum momentum;
    for (double last = INFINITY; !progress.exhausted(); checkpoint()) {
      const Index t = progress.iterations();
      if (balances && t % 8 == 1) balance(w_, v_, model_.on_w, model_.on_v);
      if (anneals()) set_floor(floor_at(t, progress.most_iterations));
      const bool measures = t % period == 0;
      double objective = on_w->improve(w_.ahead, v_.ahead, measures && !moves_v_);
      if (moves_v_) objective = on_v->improve(v_.ahead, w_.ahead, measures);
      if (moves_v_ && measures) objective += penalty_of(w_.ahead, model_.on_w);
      if (!measures) objective = last;
      progress.record(objective);
      if (!std::isfinite(objective)) return void(progress.outcome = Outcome::diverged);

      const bool has_risen = objective > std::exchange(last, objective);
      has_risen ? momentum.shrink() : momentum.grow();
      const double share = has_risen || t == 0 || is_plain_newton() ? 0 : momentum.share;
      w_.carry_on(share, kept);
      if (moves_v_) v_.carry_on(share, kept);
      if (progress.tolerance == 0) continue;
      if (measures && has_settled(progress) && !finds_a_way_on(progress)) break;
      if (progress.exhausted()) progress.outcome = Outcome::out_of_iterations;
    }
    // Rows whose entries are all small must come down from the floor.
    if (anneals()) set_floor(kDust);
    if (anneals() && moves_v_) on_v->improve(v_.plain, w_.plain, false);
    if (anneals()) on_w->improve(w_.plain, v_.plain, false);
    if (is_multiplicative()) w_.drop_dust(w_side_.least_entry);
    if (is_multiplicative() && moves_v_) v_.drop_dust(v_side_.least_entry);
  }

  ConstMatrix<double> w() const { return w_.plain; }
  ConstMatrix<double> v() const { return v_.plain; }

 private:
  bool has_gram() const { return model_.beta == 2 && survey_.missing == 0; }
  bool is_multiplicative() const { return model_.solver == Solver::multiplicative; }
  // With V fixed, second-order steps end too soon to gain by extrapolation or need a long window.
  bool is_plain_newton() const { return !moves_v_ && !is_multiplicative(); }
  static bool is_penalized(Shrinkage penalty) { return penalty.l1 > 0 || penalty.l2 > 0; }
  // Whether only the product of the factors matters.
  bool is_free() const {
    return !model_.trusts_start && !is_penalized(model_.on_w) && !is_penalized(model_.on_v);
  }

  bool compresses(const Samples& x) const {
    if (x.is_sparse() || survey_.missing > 0 || (model_.beta != 1 && model_.beta != 2))
      return false;
    return is_mostly_zero(x, survey_);
  }

  // An entry that multiplicative steps have made tiny takes long to come back when it is wanted. A
  // floor that sinks slowly keeps entries within reach, and leads to lower minima.
  bool anneals() const { return is_multiplicative() && !model_.trusts_start; }

  double floor_at(Index t, Index most_iterations) const {
    const bool is_far = moves_v_ && !starts_from_squares(x_.rows, survey_, model_);
    const double rate = std::max(is_far ? 0.1 : 0.35, 15 / double(most_iterations));
    return std::max((is_far ? 0.3 : 0.01) * std::exp(-rate * double(t + 1)), kDust);
  }

  void set_floor(double share) {
    w_side_.least_entry = share * w_.mean();
    if (moves_v_) v_side_.least_entry = share * v_.mean();
  }

  std::unique_ptr<RowUpdate> update_for(const Side& side) const {
    if (has_gram()) return squares_update(side);
    return is_multiplicative() ? multiplicative_update(side) : second_order_update(side);
  }

  // Neither multiplicative steps nor Newton's can leave a point where a score is zero.
  void lift_zeros() {
    w_.lift_zeros(0.02 * w_.mean());
    if (moves_v_) v_.lift_zeros(0.02 * v_.mean());
  }

  // Far from a minimum, multiplicative steps gain more than Newton's, and cost less.
  void warm_up() {
    const std::unique_ptr<RowUpdate> on_w = multiplicative_update(w_side_);
    const std::unique_ptr<RowUpdate> on_v = moves_v_ ? multiplicative_update(v_side_) : nullptr;
    for (int step = 0; step < 10; ++step, checkpoint()) {
      on_w->improve(w_.plain, v_.plain, false);
      if (moves_v_) on_v->improve(v_.plain, w_.plain, false);
    }
    w_.halt(), v_.halt();
  }

  // Two things look like the end: a component that does nothing, and sweeps that crawl because
  // components are nearly dependent.
  bool finds_a_way_on(const Progress& progress) {
    if (is_multiplicative() || !moves_v_ || progress.exhausted()) return false;
    Vector entries[2];
    const ConstMatrix<double> of_w = find_gram(w_.plain, entries[0]),
                              of_v = find_gram(v_.plain, entries[1]);
    if (model_.beta == 2 && is_free() &&
        restarts_ < std::min(w_.plain.cols, progress.most_iterations / 8) &&
        progress.history.back() > 1e-24 * survey_.squares) {
      Index spare = release_component(of_w, v_.plain);
      if (spare < 0) spare = release_component(of_v, w_.plain);
      if (spare >= 0) return restart_component(w_, v_, spare, restarts_++), true;
    }
    if (model_.solver == Solver::newton || w_.plain.cols > kMostForNewton) return false;
    if (!is_ill_conditioned(of_w) && !is_ill_conditioned(of_v)) return false;
    return model_.solver = Solver::newton, true;
  }

  // Whether, at the pace of the last few, many more iterations would gain less than the tolerance.
  // An exact fit always gains in proportion, so a very small objective counts as a little larger.
  bool has_settled(const Progress& progress) const {
    const double tolerance = progress.tolerance;
    const Index window = is_plain_newton() ? 1 : kWindow;
    if (progress.iterations() <= window) return false;
    const auto [low, high] = std::ranges::minmax(Values(progress.history).last(window + 1));
    const double typical = double(survey_.positive) * std::pow(survey_.typical, model_.beta);
    const double whole = std::pow(survey_.largest, model_.beta - 1) * survey_.sum;
    const double rounding = (model_.beta == 2 ? 1e-28 : 1e-15) * whole;
    const double horizon = model_.beta == 2 && !is_multiplicative() ? 100 : 5;
    const double enough = tolerance * (low + tolerance * tolerance * typical) / horizon;
    return (high - low) / double(window) <= enough + rounding;
  }

  const Survey& survey_;
  Model model_;
  const bool moves_v_;
  const BothWays x_;
  Iterate w_, v_;
  Side w_side_, v_side_;
  Index restarts_ = 0;
};

}  // namespace

double fit(const Samples& x, const Survey& survey, const Model& model, Matrix<double> w,
           Matrix<double> v, Progress& progress) {
  if (survey.positive == 0) return fill(w, 0), fill(v, 0), progress.record(0), 0;
  if (starts_from_squares(x, survey, model)) {
    Progress rough{0.1, 30};
    fit(x, survey, kSquares, w, v, rough);
  }
  Alternation alternation(x, survey, model, w, v, true);
  const double divergence = alternation.fit(progress);
  copy(alternation.w(), w), copy(alternation.v(), v);
  return divergence;
}

void transform(const Samples& x, const Survey& survey, const Model& model, Matrix<double> w,
               ConstMatrix<double> v, Progress& progress) {
  if (model.solver == Solver::multiplicative && (model.beta == 1 || model.beta == 2)) {
    Model quicker = model;  // to the same minimum, which multiplicative steps only creep towards
    quicker.solver = Solver::coordinates;
    return transform(x, survey, quicker, w, v, progress);
  }
  Factor other(v.rows, v.cols);
  copy<double>(v, other);
  const double total = sum_abs(other.data, other.rows * other.row_stride);
  if (survey.positive == 0 || total == 0) return fill(w, 0), progress.record(0);
  if (model.beta == 2 && survey.missing == 0) {
    Factor rows(w.rows, w.cols);
    if (!solve_squares({x, survey, model, model.on_w, 0}, rows, other, progress.tolerance / 100,
                       nullptr))
      progress.outcome = Outcome::stalled;
    return copy<double>(rows, w), progress.record(0);
  }
  if (starts_from_squares(x, survey, model)) {
    Progress rough{0.1, 1};
    transform(x, survey, kSquares, w, v, rough);
  } else {
    fill(w, model.beta == 2 ? 0 : survey.sum / double(x.rows) / total);
  }
  Alternation alternation(x, survey, model, w, v, false);
  alternation.iterate(progress);
  copy(alternation.w(), w);
}

}  // namespace gramian::nmf
