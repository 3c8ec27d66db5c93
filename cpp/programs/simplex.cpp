// The revised simplex method with bounded variables. While a basic variable is out of its bounds,
// the cost is the sum of such violations, so any point can be the start.
//
// It cannot cycle: the bases met since the last gain are remembered, and if one comes round again,
// Bland's rule chooses until the next gain.
#include <unordered_set>

#include "core/cancellation.hpp"
#include "programs/algebra.hpp"
#include "programs/basis.hpp"
#include "programs/scaled.hpp"

namespace gramian::programs {
namespace {

constexpr Index kNone = -1, kRefactorEvery = 100;
constexpr double kLeastPivot = 1e-11, kLoosest = 1e-9, kTie = 1 + 1e-10;

// The hash of a basis is that of its members, combined by exclusive or.
std::uint64_t scramble(std::uint64_t x) {
  for (int round = 0; round < 3; ++round) x = (x + 1) * 0x9e3779b97f4a7c15, x ^= x >> 31;
  return x;
}

class Simplex {
 public:
  Simplex(const ScaledProgram& program, const SimplexSettings& settings, Trace* trace)
      : program_(program),
        settings_(settings),
        trace_(trace),
        n_(program.n),
        count_(n_ + program.rows),
        basis_(program.dense_rows()),
        lower_(count_, -kInfinity),
        upper_(count_, kInfinity),
        values_(count_),
        norms_(count_, 1),
        weights_(count_) {
    std::copy_n(program.h.begin(), program.equalities, lower_.begin() + n_);
    std::copy_n(program.h.begin(), program.rows, upper_.begin() + n_);
    for (Index i = program.rows; const auto [j, sign] : program.bounds)
      (sign > 0 ? upper_ : lower_)[j] = sign * program.h[i++];
    for (Index j = 0; j < n_; ++j) {
      const double x = settings.start.empty() ? 0 : settings.start[j] / program.variable_units[j];
      values_[j] = std::clamp(x, lower_[j], upper_[j]);
    }
    refresh(), record();
  }

  Ending run() {
    while (true) {
      checkpoint();
      if (is_strict() && updates_ > 0) refresh();
      const double violation = choose_costs();
      basis_.price(weights_, costs_);
      const Index entering = choose_entering();
      if (entering != kNone && iterations >= settings_.most_iterations)
        return Ending::out_of_iterations;
      if (entering != kNone) basis_.column(entering, column_);
      if (entering != kNone && advance(entering, costs_[entering] < 0 ? 1 : -1)) {
        if (updates_ >= kRefactorEvery + std::min(n_, program_.rows)) refresh();
      } else if (updates_ > 0) {
        refresh();  // only fresh numbers may end the search
      } else if (violation > 0 && violation <= kLoosest) {
        slop_ = 2 * violation;
      } else if (violation > 0) {
        return entering == kNone ? Ending::infeasible : Ending::stalled;
      } else if (!is_strict() && hides_violation()) {
        continue;
      } else if (entering != kNone) {
        return Ending::unbounded;
      } else {
        return Ending::optimal;
      }
    }
  }

  // Moves each nonbasic variable that is between its bounds, never uphill, until something stops
  // it.
  void reach_vertex() {
    for (Index j = 0; j < n_ && iterations < settings_.most_iterations; ++j) {
      if (basis_.contains(j) || values_[j] == lower_[j] || values_[j] == upper_[j]) continue;
      checkpoint();
      basis_.column(j, column_);
      const double slope = inner(program_.q, column_), sign = slope < 0 ? 1 : -1;
      if (!advance(j, sign) && std::abs(slope) < kLeastPivot) advance(j, -sign);
    }
  }

  void restore(const Program& program, Answer& answer) {
    Vector z(program_.constraints());
    for (Index i = 0; i < program_.rows; ++i)
      z[i] = i < program_.equalities ? -costs_[n_ + i] : std::max(-costs_[n_ + i], 0.);
    for (Index i = program_.rows; const auto [j, sign] : program_.bounds) {
      if (sign * values_[j] == program_.h[i]) z[i] = std::max(-sign * costs_[j], 0.);
      ++i;
    }
    program_.restore(program, Values(values_).first(n_), z, answer);
  }

  Index iterations = 0;

 private:
  void refresh() {
    for (Index j = 0; j < count_; ++j) {
      if (!basis_.contains(j)) values_[j] = std::clamp(values_[j], lower_[j], upper_[j]);
    }
    basis_.refactor(), basis_.complete(values_);
    size_ = std::max(largest(Values(values_).first(n_)), 1e-3), updates_ = 0;
    if (is_strict()) measure();
  }

  // Violations are judged beside the largest entry of x, until that is found to hide one. From then
  // on each is judged beside its own terms and the user's 1, with fresh numbers after every pivot.
  bool is_strict() const { return !own_sizes_.empty(); }
  double users_one(Index j) const {
    return j < n_ ? 1 / program_.variable_units[j] : program_.row_factors[j - n_];
  }

  void measure() {
    own_sizes_ = basis_.magnitudes(values_);
    for (Index j = 0; j < count_; ++j)
      own_sizes_[j] = std::min(size_, own_sizes_[j] + users_one(j) + 1e-18 * size_);
  }

  bool hides_violation() {
    for (Index j = 0; j < count_; ++j) {
      if (excess_of(j) > kLoosest * users_one(j)) return measure(), true;
    }
    return false;
  }

  void record() {
    if (!trace_) return;
    for (Index j = 0; j < count_; ++j) {
      if (basis_.contains(j)) trace_->bases.push_back(j);
      if (j < n_) trace_->points.push_back(values_[j] * program_.variable_units[j]);
    }
  }

  double unit_of(Index j) const {
    return (is_strict() ? own_sizes_[j] : size_) + std::abs(values_[j]);
  }
  double excess_of(Index j) const {
    return std::max(lower_[j] - values_[j], values_[j] - upper_[j]);
  }
  // -1 below the bounds, 1 above them, and 0 within them up to rounding.
  double side_of(Index j) const {
    const double allowed = slop_ * unit_of(j);
    return double(values_[j] > upper_[j] + allowed) - double(values_[j] < lower_[j] - allowed);
  }

  // Returns the worst relative violation.
  double choose_costs() {
    double worst = 0;
    for (Index j = 0; j < count_; ++j) {
      if ((weights_[j] = basis_.contains(j) ? side_of(j) : 0) == 0) continue;
      worst = std::max(worst, excess_of(j) / unit_of(j));
    }
    if (worst == 0) std::ranges::copy(program_.q, weights_.begin());
    return worst;
  }

  bool uses_bland() const { return circling_ || settings_.rule == PivotRule::bland; }

  Index choose_entering() const {
    const double duals = largest(Values(costs_).subspan(n_));
    Index best = kNone;
    double top = 0;
    for (const Index j : settings_.order) {
      const double gain = std::abs(costs_[j]);
      if (gain <= cost_noise_ * (duals + std::abs(weights_[j]))) continue;
      if (costs_[j] < 0 ? values_[j] >= upper_[j] : values_[j] <= lower_[j]) continue;
      if (uses_bland()) return j;
      // The largest coefficient is that in the user's units.
      const double score =
          settings_.rule == PivotRule::devex ? gain * gain / norms_[j] : gain * users_one(j);
      if (score > top * kTie) top = score, best = j;
    }
    return best;
  }

  // The bound that stops a variable going up or down. One that is outside stops on coming in.
  double stop_of(Index j, double rate) const {
    const double side = side_of(j);
    if (side * rate > 0) return side * kInfinity;
    return (rate > 0) == (side == 0) ? upper_[j] : lower_[j];
  }

  // Harris's ratio test: of the variables that stop the move up to rounding, the best pivot.
  Index choose_leaving(Index entering, double sign) {
    const double fastest = largest(column_);
    const double least = std::min(kLeastPivot * fastest, std::max(1e-7, 1e-15 * fastest));
    double longest = kInfinity;
    blockers_.clear();
    for (const Index j : settings_.order) {
      const double rate = sign * column_[j];
      if (std::abs(rate) <= least && j != entering) continue;
      const double ratio = (stop_of(j, rate) - values_[j]) / rate;
      if (ratio > longest || ratio == kInfinity) continue;
      longest = std::min(longest, std::max(ratio + 0.5 * slop_ * unit_of(j) / std::abs(rate), 0.));
      blockers_.emplace_back(j, ratio);
    }
    std::erase_if(blockers_, [&](const auto& blocker) { return blocker.second > longest; });
    double top = 0;
    for (const auto& [j, ratio] : blockers_) top = std::max(top, std::abs(column_[j]));
    for (const auto& [j, ratio] : blockers_) {
      if (std::abs(column_[j]) >= (uses_bland() ? 1e-6 * top : top / kTie)) return j;
    }
    return kNone;
  }

  // Returns false if nothing stops the move.
  bool advance(Index entering, double sign) {
    const Index leaving = choose_leaving(entering, sign);
    if (leaving == kNone) return false;
    const double rate = sign * column_[leaving], stop = stop_of(leaving, rate);
    const double length = std::max((stop - values_[leaving]) / rate, 0.);
    add(values_, column_, sign * length);
    values_[leaving] = stop;
    size_ = std::max(size_, largest(Values(values_).first(n_)));
    if (leaving != entering) exchange(entering, leaving);
    if (length * std::abs(rate) > slop_ * (is_strict() ? unit_of(leaving) : size_)) {
      if (!seen_.empty()) seen_ = {};
      circling_ = false;
    } else if (!seen_.insert(hash_).second) {
      // Under Bland's rule only costs that are rounding error can lead in a circle.
      if (uses_bland()) cost_noise_ = std::min(10 * cost_noise_, 1e-7);
      circling_ = true, seen_ = {};
    }
    ++iterations, ++updates_, record();
    return true;
  }

  void exchange(Index entering, Index leaving) {
    std::ranges::fill(weights_, 0), weights_[leaving] = 1;
    basis_.price(weights_, row_);
    basis_.exchange(entering, leaving, column_, row_);
    hash_ ^= scramble(entering) ^ scramble(leaving);
    // Devex's estimates of the squared lengths of the edges. They only grow, so they start again.
    const double ratio = norms_[entering] / (column_[leaving] * column_[leaving]);
    for (Index j = 0; j < count_; ++j) norms_[j] = std::max(norms_[j], ratio * row_[j] * row_[j]);
    norms_[leaving] = std::max(ratio, 1.);
    if (ratio > 1e6) std::ranges::fill(norms_, 1);
  }

  const ScaledProgram& program_;
  const SimplexSettings& settings_;
  Trace* trace_;
  const Index n_, count_;
  Basis basis_;
  Vector lower_, upper_, values_, norms_, weights_, costs_, column_, row_, own_sizes_;
  List<std::pair<Index, double>> blockers_;
  double size_ = 1, slop_ = 1e-12, cost_noise_ = 1e-11;
  Index updates_ = 0;
  std::uint64_t hash_ = 0;
  std::unordered_set<std::uint64_t> seen_;
  bool circling_ = false;
};

}  // namespace

Answer solve_by_simplex(const Program& program, const SimplexSettings& settings, Trace* trace) {
  const ScaledProgram scaled(program);
  Simplex method(scaled, settings, trace);
  if (!settings.start.empty()) method.reach_vertex();
  Answer answer;
  answer.ending = method.run();
  if (answer.ending == Ending::optimal) method.reach_vertex(), answer.ending = method.run();
  answer.iterations = method.iterations;
  method.restore(program, answer);
  return answer;
}

}  // namespace gramian::programs
