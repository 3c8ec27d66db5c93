// A search goes in rounds. Each runs Lanczos orthogonally to the pairs that are locked, until all
// Ritz pairs that belong among the best have converged, and locks those. Another follows only if a
// cheap test finds that a copy of a repeated eigenvalue was missed.
#include "iterative/eigenpairs.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "iterative/basis.hpp"
#include "iterative/chebyshev.hpp"
#include "iterative/lanczos.hpp"
#include "iterative/missed.hpp"

namespace gramian {
namespace {

constexpr double kEps = kEpsilon<double>;
// Beside a value this many times larger, one is left for after that is locked.
constexpr double kWidestRange = 1e5;
// A filter that lifts a value beyond this was designed on wrong bounds.
constexpr double kWildestValue = 1e3;
// The cycles that Lanczos gets to resolve an isolated cluster.
constexpr Index kPatience = 60;

// A Ritz pair, in the terms of A even if Lanczos runs on a filter.
struct Candidate {
  Index index;
  double value;
  double reach;   // a merit that the eigenvalue is unlikely to exceed
  double excess;  // the residual, over what is tolerated
  bool is_exact;  // to rounding
};
using Candidates = std::vector<Candidate>;

enum class End { done, again, out_of_restarts, indefinite };

class Search {
 public:
  // `space` begins with vectors to stay clear of, whose values are `fixed`. Locked ones follow.
  Search(LinearOperator& a, const EigenSettings& settings, Which which, Matrix<double> space,
         Values fixed, Index count)
      : a_(a),
        settings_(settings),
        which_(which),
        space_(space),
        fixed_values_(fixed),
        fixed_(std::ssize(fixed)),
        count_(count) {}

  // With `if_definite`, gives up on meeting a negative eigenvalue.
  End run(bool if_definite) {
    if_definite_ = if_definite;
    for (Index round = 0;; ++round) {
      const double before = round ? boundary() + margin() : 0;
      start(round == 0 ? settings_.start : nullptr);
      restarts_ = 0, newest_ = -INFINITY;
      End end;
      while ((end = iterate()) == End::again) {
      }
      if (end != End::done) return end;
      if (round > 0 && newest_ <= before) return end;
      if (locked() == a_.rows || round > 2 * count_ || !needs_another_round(round)) return end;
    }
  }

  Vector values;  // of the locked vectors

 private:
  Index locked() const { return fixed_ + std::ssize(values); }
  double* row(Index i) const { return space_.at(i, 0); }
  std::uint64_t next_seed() { return settings_.seed + (std::uint64_t(fixed_ + ++draws_) << 32); }
  LinearOperator& iterated() { return filtered_ ? *filtered_ : a_; }

  Index degree() const { return filtered_ ? filtered_->filter.degree : 1; }

  double merit(double value) const {
    if (which_ == Which::largest) return value;
    if (which_ == Which::smallest) return -value;
    return which_ == Which::largest_magnitude ? std::abs(value) : -std::abs(value);
  }
  Index worst() const {
    return std::ranges::min_element(values, {}, [&](double v) { return merit(v); }) -
           values.begin();
  }
  double boundary() const { return merit(values[worst()]); }
  double noise() const { return (settings_.keeps_small_values ? 64 * kEps : 1) * kEps * norm_; }
  double rounding() const { return 2 * std::max(kEps * size_, noise()); }
  // Values closer than this count as equal.
  double margin() const {
    return std::max(settings_.tolerance * std::abs(boundary()), 64 * rounding());
  }

  void start(const double* given) {
    filtered_.reset();
    size_ = 0, lowest_ = INFINITY, highest_ = -INFINITY;
    if (given) std::copy_n(given, a_.rows, row(locked()));
    if (!given || orthonormalize(space_.top(locked()), row(locked())) == 0)
      random_direction(space_.top(locked()), row(locked()), next_seed());
  }

  // Runs Lanczos until the round ends, or it is better begun again on another operator.
  End iterate() {
    const Index most = std::min(space_.rows - fixed_ - count_ - 1, a_.rows - locked());
    Lanczos lanczos(iterated(), space_, locked(), most, next_seed());
    // Ritz pairs are found as often as costs little beside the steps between.
    const double step_cost = iterated().cost + 2 * double(a_.rows * most);
    const Index interval = 1 + Index(2000 * double(most * most) / step_cost);
    double last_excess = INFINITY;
    for (Index cycle = 1, patience = 1;;) {
      lanczos.step(), ++steps_, products_ += degree();
      const Index least = count_ - std::ssize(values) + 4;
      if (!lanczos.is_full() && (lanczos.size() < least || (most - lanczos.size()) % interval != 0))
        continue;

      lanczos.solve();
      if (filtered_ && is_filter_wild(lanczos)) {
        most_degree_ = degree() / 3;
        return start(nullptr), End::again;
      }
      const Candidates ritz = assess(lanczos);
      if (if_definite_ && ritz[0].value < -64 * rounding()) return End::indefinite;
      const Index wanted = count_wanted(ritz);
      const auto exact = [&](const Candidate& c) { return c.is_exact; };
      const Index settled =
          std::find_if_not(ritz.begin(), ritz.begin() + wanted, exact) - ritz.begin();
      double excess = 0;
      for (Index i = 0; i < wanted; ++i) excess = std::max(excess, ritz[i].excess);

      if (const Index large = count_dominant(ritz, wanted); large < wanted && settled >= large) {
        lock(lanczos, ritz, large, large);
        return start(nullptr), End::again;
      }
      if (excess <= 1) return lock(lanczos, ritz, wanted, wanted), End::done;
      if (!lanczos.is_full()) continue;
      if (++restarts_ >= settings_.most_restarts) return give_up(lanczos, ritz, wanted);

      // Keeping the same number each time would damp the same values again and again.
      const Index kept = std::min(wanted + (most - wanted) * (3 + cycle % 3) / 9, most - 1);
      if (!filtered_ && is_isolated(lanczos, ritz, wanted, kept)) patience = kPatience;
      // A new filter costs the basis, so the end must be several cycles away at the present rate.
      const bool is_slow = excess > std::pow(last_excess / excess, filtered_ ? 8 : 4);
      if (is_slow && cycle > patience && refilter(lanczos, ritz, settled, wanted))
        return End::again;
      last_excess = excess, ++cycle;
      lanczos.restart(indices(ritz, kept));
    }
  }

  // Whether the wanted pairs lie in a cluster far from all that a restart drops. Lanczos exploits
  // such a gap and a filter cannot, though the residuals stall until the cluster is resolved.
  static bool is_isolated(const Lanczos& lanczos, const Candidates& ritz, Index wanted,
                          Index kept) {
    const double gap = std::abs(std::abs(lanczos.value(ritz[wanted - 1].index)) -
                                std::abs(lanczos.value(ritz[kept].index)));
    return std::all_of(ritz.begin(), ritz.begin() + wanted,
                       [&](const Candidate& c) { return lanczos.residual(c.index) < gap / 1000; });
  }

  bool is_filter_wild(const Lanczos& lanczos) const {
    const double low = -lanczos.value(0), high = lanczos.value(lanczos.size() - 1);
    return std::max(low, high) > kWildestValue || (!is_two_sided_ && low > 2);
  }

  // Best first.
  Candidates assess(const Lanczos& lanczos) {
    const Index last = lanczos.size() - 1;
    if (!filtered_) {
      size_ = std::max({size_, -lanczos.value(0), lanczos.value(last)});
      norm_ = std::max(norm_, size_);
      lowest_ = lanczos.value(0) < lowest_ ? lanczos.value(0) - lanczos.residual(0) : lowest_;
      highest_ =
          lanczos.value(last) > highest_ ? lanczos.value(last) + lanczos.residual(last) : highest_;
    }
    Candidates ritz;
    for (Index i = last; i >= 0; --i) {
      double value = lanczos.value(i), residual = lanczos.residual(i),
             reach = merit(value) + residual;
      if (filtered_) {
        const Filter& filter = filtered_->filter;
        const double lift = is_two_sided_ ? std::abs(value) : value;
        reach = merit(filter.inverse(std::max(lift + residual, 1.0)));
        value = filter.inverse(lift > 1 ? value : 1);
        residual = lift > 1.5 ? residual * std::abs(filter.radius) / lift : size_;
      }
      const double tolerated =
          std::max(settings_.tolerance * std::abs(value) / (filtered_ ? 4 : 1), rounding());
      ritz.push_back(
          {i, value, reach, residual > 0 ? residual / tolerated : 0, residual <= rounding()});
    }
    // Values in the damped interval all map to its end, and keep the order of the filter's own.
    std::ranges::stable_sort(ritz, std::greater(),
                             [&](const Candidate& c) { return merit(c.value); });
    return ritz;
  }

  // Those that fill a vacancy or beat a locked value. The best is always followed to its end.
  Index count_wanted(const Candidates& ritz) const {
    Index wanted = 0;
    for (; wanted < std::ssize(ritz); ++wanted) {
      const auto beats = [&](double v) {
        return merit(v) + 64 * rounding() >= merit(ritz[wanted].value);
      };
      if (wanted + std::count_if(values.begin(), values.end(), beats) >= count_) break;
    }
    return std::max<Index>(wanted, 1);
  }

  // The wanted values that this run can find to nearly all their digits.
  Index count_dominant(const Candidates& ritz, Index wanted) const {
    if (!settings_.keeps_small_values || which_ != Which::largest_magnitude || filtered_ ||
        kEps * size_ <= noise())
      return wanted;
    Index large = 1;
    while (large < wanted && std::abs(ritz[large].value) * kWidestRange >= size_) ++large;
    return large;
  }

  static std::vector<Index> indices(const Candidates& ritz, Index count) {
    std::vector<Index> chosen(count);
    for (Index i = 0; i < count; ++i) chosen[i] = ritz[i].index;
    return chosen;
  }

  // Locks the first `count` candidates, each in place of the worst if there is no vacancy. If more
  // are `extracted`, their sum becomes the next start.
  void lock(Lanczos& lanczos, const Candidates& ritz, Index count, Index extracted) {
    const Index first = locked(), n = a_.rows;
    lanczos.extract(indices(ritz, extracted));
    for (Index i = 0; i < count; ++i) {
      const double* const v = row(first + i);
      const double value = filtered_ ? rayleigh_quotient(v) : ritz[i].value;
      newest_ = std::max(newest_, merit(value));
      if (std::ssize(values) < count_) {
        values.push_back(value);
      } else if (merit(value) > boundary()) {
        std::copy_n(v, n, row(fixed_ + worst()));
        values[worst()] = value;
      }
    }
    if (extracted == count) return;
    double* const sum = row(first + count);
    for (Index i = count + 1; i < extracted; ++i) add_scaled(sum, row(first + i), n, 1.0);
    if (sum != row(locked())) std::copy_n(sum, n, row(locked()));
    orthonormalize(space_.top(locked()), row(locked()));
  }

  double rayleigh_quotient(const double* v) {
    return a_.stream(Transpose::no, v,
                     [&](Range r, double* block) { return dot(block, v + r.begin, r.size()); });
  }

  End give_up(Lanczos& lanczos, const Candidates& ritz, Index wanted) {
    Candidates converged;
    std::copy_if(ritz.begin(), ritz.begin() + wanted, std::back_inserter(converged),
                 [](const Candidate& c) { return c.excess <= 1; });
    lock(lanczos, converged, std::ssize(converged), std::ssize(converged));
    return End::out_of_restarts;
  }

  // Moves to a filter of much higher degree, if the Ritz values allow one.
  bool refilter(Lanczos& lanczos, const Candidates& ritz, Index settled, Index wanted) {
    // Fewer products would do without one, so they must be cheap beside orthogonalization.
    if (a_.cost > 3.0 * double(a_.rows * lanczos.size()) || which_ == Which::smallest_magnitude ||
        wanted >= std::ssize(ritz))
      return false;
    const bool by_magnitude = which_ == Which::largest_magnitude;
    const double side =
        (by_magnitude ? ritz[settled].value < 0 : which_ == Which::smallest) ? -1 : 1;
    const double far = (side > 0 ? lowest_ : -highest_) - (highest_ - lowest_) / 100;
    Spectrum spectrum{side, far, merit(ritz[wanted].value), ritz[settled].reach};
    if (by_magnitude && -far > 0.9 * spectrum.anchor) spectrum.far.reset(), spectrum.side = 1;

    Vector lifted = values;
    lifted.insert(lifted.end(), fixed_values_.begin(), fixed_values_.end());
    for (Index i = 0; i < settled; ++i) lifted.push_back(ritz[i].value);
    const double error = locked() == 0 ? kEps : std::max(settings_.tolerance, kEps);
    // A first cycle with the filter must not cost much more than all the work so far.
    const Index affordable = std::min(most_degree_, 2 * products_ / lanczos.size());
    const std::optional<Filter> filter = design_filter(spectrum, lifted, error, affordable);
    if (!filter || filter->degree < 3 * degree()) return false;
    lock(lanczos, ritz, settled, wanted);
    filtered_.emplace(a_, *filter);
    is_two_sided_ = !spectrum.far;
    return true;
  }

  bool needs_another_round(Index round) {
    // The caller's start may lie in an invariant subspace, which hides more than copies.
    if (round == 0 && settings_.start && steps_ <= space_.rows) return true;
    // Copies of the worst value would change nothing.
    const double limit = boundary() + margin();
    double nearest = INFINITY;
    for (const double v : values) {
      if (merit(v) > limit + margin()) nearest = std::min(nearest, merit(v));
    }
    if (nearest == INFINITY) return false;
    if (which_ == Which::smallest_magnitude) return true;

    const double side = filtered_                   ? std::copysign(1, filtered_->filter.radius)
                        : which_ == Which::smallest ? -1
                                                    : 1;
    Frontier near{side * limit, side * nearest};
    if (filtered_) near = {filtered_->filter(near.limit), filtered_->filter(near.nearest)};
    const Frontier both[] = {near, {-near.limit, -near.nearest}};
    return may_have_missed(iterated(), space_.top(locked()),
                           std::span(both, which_ == Which::largest_magnitude ? 2 : 1), 4 * steps_,
                           next_seed());
  }

  LinearOperator& a_;
  const EigenSettings& settings_;
  const Which which_;
  const Matrix<double> space_;
  const Values fixed_values_;
  const Index fixed_, count_;
  std::optional<Filtered> filtered_;
  bool is_two_sided_ = false, if_definite_ = false;
  Index most_degree_ = 151, restarts_ = 0, steps_ = 0, products_ = 0, draws_ = 0;
  double norm_ = 0;  // the largest Ritz value ever seen
  // Of the operator without its locked pairs: the largest Ritz value, and bounds on the spectrum.
  double size_ = 0, lowest_ = 0, highest_ = 0;
  double newest_ = 0;  // the best merit that this round has locked
};

}  // namespace

Found find_eigenpairs(LinearOperator& a, const EigenSettings& settings, std::span<double> values,
                      Matrix<double> vectors) {
  const Index n = a.rows, k = std::ssize(values);
  // A longer basis saves products, which pays if they are dear.
  const Index roomy =
      a.cost > 60.0 * double(n) ? std::max<Index>(2 * k + 16, 36) : std::max<Index>(2 * k + 12, 24);
  const Index most = std::min(settings.basis_size ? settings.basis_size : roomy, n);
  const ScratchMatrix<double> space(k + most + 1, n);
  Index found = 0;
  const auto search = [&](Which which, Index count, bool if_definite = false) {
    if (count == 0) return End::done;
    Search one(a, settings, which, space.top(found + count + most + 1), values.first(found), count);
    const End end = one.run(if_definite);
    if (end == End::indefinite) return end;
    for (const double value : one.values) values[found++] = value;
    return end;
  };

  End end;
  if (settings.which == Which::both_ends) {
    end = search(Which::largest, k - k / 2);
    if (end == End::done) end = search(Which::smallest, k / 2);
  } else if (settings.which == Which::smallest_magnitude) {
    // An end of the spectrum is much easier to find than its middle.
    end = search(Which::smallest, k, true);
    if (end == End::indefinite) end = search(settings.which, k);
  } else {
    end = search(settings.which, k);
  }
  copy(space.top(found).transposed(), vectors.left(found));
  return {found, end == End::done};
}

}  // namespace gramian
