// The factors improve in turn, and then both are carried on along their last move (after Ang and
// Gillis). The share that is carried grows while the objective falls, and shrinks when it rises.
// Carrying each on before the other's step would be unstable above a share of a half.
#include "lowrank/nmf.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "iterative/pieces.hpp"
#include "lowrank/nmf_update.hpp"

namespace gramian::nmf {
namespace {

using V = Vec<double>;

// The share of a factor's mean entry below which multiplicative steps never go.
constexpr double kDust = 1e-20;
constexpr Index kWindow = 4;  // the iterations over which the pace is judged

// A factor as its last step left it, and carried on from there.
struct Iterate {
  explicit Iterate(ConstMatrix<double> start)
      : plain(start.rows, start.cols), ahead(start.rows, start.cols) {
    copy<double>(start, plain), halt();
  }

  Index size() const { return plain.rows * plain.row_stride; }
  void halt() { std::copy_n(plain.data, size(), ahead.data); }

  // After a step on `ahead`. No entry is carried below `kept` of itself.
  void carry_on(double share, double kept) {
    for_pieces(size(), 2, [&](Range range) {
      for (Index e = range.begin; e < range.end; e += kLanes<double>) {
        const V now = load(ahead.data + e), move = now - load(plain.data + e);
        store(plain.data + e, now);
        store(ahead.data + e, xsimd::max(mul_add(V(share), move, now), now * kept));
      }
    });
  }

  Factor plain, ahead;
};

struct Momentum {
  double share = 0.8, ceiling = 1;

  void grow() {
    share = std::min(share * 1.1, ceiling);
    ceiling = std::min(ceiling * 1.01, 1.0);
  }
  void shrink() { ceiling = share, share /= 1.2; }
};

// A component can trade size between its two factors, which only the penalties notice. Steps on one
// factor at a time would take very long to find the best trade.
void balance(Iterate& w, Iterate& v, const Model& model) {
  const Index k = w.plain.cols;
  const auto penalties = [&](ConstMatrix<double> factor, Shrinkage penalty) {
    List<Shrinkage> sums(k);
    for (Index i = 0; i < factor.rows; ++i) {
      for (Index j = 0; j < k; ++j) {
        sums[j].l1 += penalty.l1 * factor(i, j);
        sums[j].l2 += penalty.l2 * factor(i, j) * factor(i, j);
      }
    }
    return sums;
  };
  const List<Shrinkage> a = penalties(w.plain, model.on_w), b = penalties(v.plain, model.on_v);
  Vector up(k, 1.0), down(k, 1.0);
  for (Index j = 0; j < k; ++j) {
    if (!(a[j].l1 + a[j].l2 > kSafeMin<double> && b[j].l1 + b[j].l2 > kSafeMin<double>)) continue;
    double c = 1;
    for (int step = 0; step < 20; ++step)
      c *= std::sqrt(std::sqrt((b[j].l1 + b[j].l2 / c) / (c * c * (a[j].l1 + a[j].l2 * c))));
    if (c > 1e-30 && c < 1e30) up[j] = c, down[j] = 1 / c;
  }
  scale_cols<double>(w.plain, up.data()), scale_cols<double>(w.ahead, up.data());
  scale_cols<double>(v.plain, down.data()), scale_cols<double>(v.ahead, down.data());
}

// Neither multiplicative steps nor Newton's can leave a point where a score is zero.
void lift_zeros(Iterate& factor, double level) {
  for (Index i = 0; i < factor.plain.rows; ++i) {
    for (double& entry : std::span(factor.plain.at(i, 0), factor.plain.cols))
      entry = entry > 0 ? entry : level;
  }
  factor.halt();
}

void drop_dust(Matrix<double> factor, double least) {
  for (double& entry : std::span(factor.data, factor.rows * factor.row_stride))
    entry = entry > least ? entry : 0;
}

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
        w_side_{x_.rows, survey, model, model.on_w, kDust * mean_entry(w_)},
        v_side_{x_.columns, survey, model, model.on_v, kDust * mean_entry(v_)} {}

  // Returns the divergence.
  double fit(Progress& progress) {
    iterate(progress);
    double divergence;
    if (has_gram() && !is_multiplicative()) {
      solve_squares(w_side_, w_.plain, v_.plain, progress.tolerance / 100, &divergence);
      return divergence;
    }
    return std::max(divergence_of(w_side_, w_.plain, v_.plain), 0.0);
  }

  void iterate(Progress& progress) {
    if (model_.beta == 1 && !is_multiplicative()) warm_up();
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
      if (balances && t % 8 == 1) balance(w_, v_, model_);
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
      const double share = has_risen || t == 0 ? 0 : momentum.share;
      w_.carry_on(share, kept);
      if (moves_v_) v_.carry_on(share, kept);
      if (progress.tolerance == 0) continue;
      if (measures && has_settled(progress)) break;
      if (progress.exhausted()) progress.outcome = Outcome::out_of_iterations;
    }
    // Rows whose entries are all small must come down from the floor.
    if (anneals()) set_floor(kDust);
    if (anneals() && moves_v_) on_v->improve(v_.plain, w_.plain, false);
    if (anneals()) on_w->improve(w_.plain, v_.plain, false);
    if (is_multiplicative()) drop_dust(w_.plain, w_side_.least_entry);
    if (is_multiplicative() && moves_v_) drop_dust(v_.plain, v_side_.least_entry);
  }

  ConstMatrix<double> w() const { return w_.plain; }
  ConstMatrix<double> v() const { return v_.plain; }

 private:
  bool has_gram() const { return model_.beta == 2 && survey_.missing == 0; }
  bool is_multiplicative() const { return model_.solver == Solver::multiplicative; }
  static bool is_penalized(Shrinkage penalty) { return penalty.l1 > 0 || penalty.l2 > 0; }

  bool compresses(const Samples& x) const {
    if (x.is_sparse() || survey_.missing > 0 || (model_.beta != 1 && model_.beta != 2))
      return false;
    const double share = double(survey_.positive) / double(x.entries());
    return share < 0.25;
  }

  static double mean_entry(const Iterate& factor) {
    return sum_abs(factor.plain.data, factor.size()) / double(factor.plain.size());
  }
  // An entry that multiplicative steps have made tiny takes long to come back when it is wanted. A
  // floor that sinks slowly keeps entries within reach, and leads to lower minima.
  bool anneals() const { return is_multiplicative() && model_.beta >= 1 && !model_.trusts_start; }

  double floor_at(Index t, Index most_iterations) const {
    const double rate = std::max(moves_v_ ? 0.1 : 0.35, 15 / double(most_iterations));
    return std::max((moves_v_ ? 0.3 : 0.01) * std::exp(-rate * double(t + 1)), kDust);
  }

  void set_floor(double share) {
    w_side_.least_entry = share * mean_entry(w_);
    if (moves_v_) v_side_.least_entry = share * mean_entry(v_);
  }

  std::unique_ptr<RowUpdate> update_for(const Side& side) const {
    if (has_gram()) return squares_update(side);
    return is_multiplicative() ? multiplicative_update(side) : second_order_update(side);
  }

  // Far from a minimum, multiplicative steps gain more than Newton's, and cost less.
  void warm_up() {
    lift_zeros(w_, 0.01 * mean_entry(w_));
    if (moves_v_) lift_zeros(v_, 0.01 * mean_entry(v_));
    const std::unique_ptr<RowUpdate> on_w = multiplicative_update(w_side_);
    const std::unique_ptr<RowUpdate> on_v = moves_v_ ? multiplicative_update(v_side_) : nullptr;
    for (int step = 0; step < 10; ++step, checkpoint()) {
      on_w->improve(w_.plain, v_.plain, false);
      if (moves_v_) on_v->improve(v_.plain, w_.plain, false);
    }
    w_.halt(), v_.halt();
  }

  // Whether, at the pace of the last few, many more iterations would gain less than the tolerance.
  // An exact fit always gains in proportion, so a very small objective counts as a little larger.
  bool has_settled(const Progress& progress) const {
    const double tolerance = progress.tolerance;
    if (progress.iterations() <= kWindow) return false;
    const auto [low, high] = std::ranges::minmax(Values(progress.history).last(kWindow + 1));
    const double typical = double(survey_.positive) * std::pow(survey_.typical, model_.beta);
    const double whole = std::pow(survey_.largest, model_.beta - 1) * survey_.sum;
    const double rounding = (model_.beta == 2 ? 1e-28 : 1e-15) * whole;
    const double horizon = model_.beta == 2 && !is_multiplicative() ? 100 : 5;
    const double enough = tolerance * (low + tolerance * tolerance * typical) / horizon;
    return (high - low) / kWindow <= enough + rounding;
  }

  const Survey& survey_;
  const Model& model_;
  const bool moves_v_;
  const BothWays x_;
  Iterate w_, v_;
  Side w_side_, v_side_;
};

}  // namespace

double fit(const Samples& x, const Survey& survey, const Model& model, Matrix<double> w,
           Matrix<double> v, Progress& progress) {
  if (survey.positive == 0) return fill(w, 0), fill(v, 0), progress.record(0), 0;
  Alternation alternation(x, survey, model, w, v, true);
  const double divergence = alternation.fit(progress);
  copy(alternation.w(), w), copy(alternation.v(), v);
  return divergence;
}

void transform(const Samples& x, const Survey& survey, const Model& model, Matrix<double> w,
               ConstMatrix<double> v, Progress& progress) {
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
  fill(w, model.beta == 2 && model.solver != Solver::multiplicative
              ? 0
              : survey.sum / double(x.rows) / total);
  Alternation alternation(x, survey, model, w, v, false);
  alternation.iterate(progress);
  copy(alternation.w(), w);
}

}  // namespace gramian::nmf
