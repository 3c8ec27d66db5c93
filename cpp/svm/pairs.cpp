// Sequential minimal optimization, with the second-order choice of Fan, Chen and Lin (2005). Pairs
// zigzag when K is ill-conditioned, so a fit that drags on alternates them with exact descents.
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "simd/lanes.hpp"
#include "svm/dual.hpp"

namespace gramian::svm {
namespace {

using V = Vec<double>;
constexpr Index kStep = kLanes<double>;
constexpr Index kRound = 64;  // steps between looks at the noise and the free coefficients

// Where the largest of a run of vectors lies.
class Leader {
 public:
  GRAMIAN_INLINE void offer(V values) {
    places_ = select(values > best_, next_, places_);
    best_ = max(best_, values);
    next_ += double(kStep);
  }
  GRAMIAN_INLINE Index place() const {
    return Index(largest_lane<double>(select(best_ == largest_lane<double>(best_), places_, V(0))));
  }

 private:
  V best_ = V(-kInfinity), places_ = V(0), next_ = lanes::numbers<double>();
};

class PairSteps {
 public:
  PairSteps(ConstMatrix<double> gram, Dual& dual)
      : gram_(gram),
        dual_(dual),
        width_(round_up(dual.size(), kStep)),
        residuals_(width_, 0),
        diagonal_(width_, 0),
        rise_bar_(width_, kInfinity),
        fall_bar_(width_, kInfinity) {
    for (Index i = 0; i < dual.size(); ++i) dual.diagonal[i] = std::abs(diagonal_[i] = gram(i, i));
    reload();
  }

  // Must follow any change to the dual from outside.
  void reload() {
    std::ranges::copy(dual_.residuals, residuals_.begin());
    for (Index i = 0; i < dual_.size(); ++i) bar(i);
    shift(0, 0, 0);
  }

  // Returns the number of steps taken, which is under `most` if the gap has closed.
  Index run(double tolerance, Index most) {
    Index taken = 0;
    while (taken < most && step(tolerance)) ++taken;
    std::copy_n(residuals_.begin(), dual_.size(), dual_.residuals.begin());
    return taken;
  }

 private:
  void bar(Index i) {
    rise_bar_[i] = dual_.can_rise(i) ? 0 : kInfinity;
    fall_bar_[i] = dual_.can_fall(i) ? 0 : kInfinity;
  }

  // Twins have no curvature between them, and under an indefinite kernel it may be negative.
  double least_curvature(Index i) const { return std::max(1e-15 * dual_.diagonal[i], 1e-200); }

  // The coefficient whose fall gains the most, or -1 if the gap has closed.
  Index partner(Index i, double tolerance) const {
    const double *const row = gram_.at(i, 0), *const r = residuals_.data();
    const V top(r[i] - rise_bar_[i]), own(diagonal_[i]), least(least_curvature(i));
    V gap(0);
    Leader gain;
    for (Index j = 0; j < width_; j += kStep) {
      const V slope = max(top - load(r + j) - load(&fall_bar_[j]), V(0));
      const V curvature = neg_mul_add(V(2), load(row + j), own + load(&diagonal_[j]));
      gap = max(gap, slope);
      gain.offer(slope * slope / max(curvature, least));
    }
    return largest_lane<double>(gap) > tolerance ? gain.place() : -1;
  }

  // Updates the residuals for a move from j to i, and picks the next to rise in the same pass.
  void shift(Index i, Index j, double amount) {
    const double *const first = gram_.at(i, 0), *const second = gram_.at(j, 0);
    double* const r = residuals_.data();
    const double* const bars = rise_bar_.data();
    Leader top;
    for (Index k = 0, end = width_; k < end; k += kStep) {
      const V updated = neg_mul_add(V(amount), load(first + k) - load(second + k), load(r + k));
      store(r + k, updated);
      top.offer(updated - load(bars + k));
    }
    riser_ = top.place();
  }

  bool step(double tolerance) {
    const Index i = riser_, j = i < dual_.size() ? partner(i, tolerance) : -1;
    if (j < 0 || j >= dual_.size()) return false;
    const double curvature = diagonal_[i] + diagonal_[j] - 2 * gram_(i, j);
    const double amount =
        std::min({(residuals_[i] - residuals_[j]) / std::max(curvature, least_curvature(i)),
                  dual_.high[i] - dual_.beta[i], dual_.beta[j] - dual_.low[j]});
    if (!(amount > 0)) return false;
    dual_.move(i, amount), dual_.move(j, -amount);
    bar(i), bar(j);
    shift(i, j, amount);
    return true;
  }

  ConstMatrix<double> gram_;
  Dual& dual_;
  Index width_, riser_ = 0;
  Scratch<double> residuals_, diagonal_;
  Scratch<double> rise_bar_, fall_bar_;  // infinite where a bound, or the padding, bars the move
};

}  // namespace

void solve_by_pairs(const PaddedGram& gram, Dual& dual, double tolerance, Index& steps_left) {
  PairSteps pairs(gram.view(), dual);
  // Descents are paid for by the steps between them, in operations. An easy fit never gets there.
  const double per_step = 16 * double(dual.size() + 128);
  double credit = -double(dual.size()) * per_step;
  List<Index> free;
  for (double noise; std::isfinite(noise = dual.noise()); checkpoint()) {
    const Index taken = pairs.run(std::max(tolerance, noise), std::min(kRound, steps_left));
    steps_left -= taken;
    if (taken < kRound) return;
    if ((credit += kRound * per_step) < 0) continue;

    free.clear();
    for (Index i = 0; i < dual.size(); ++i) {
      if (dual.is_free(i)) free.push_back(i);
    }
    const double count = double(free.size());
    if (count < 3 || credit < count * count * (count / 3 + 128)) continue;
    credit = -descend_face(gram.view(), dual, free) / 2;
    pairs.reload();
  }
}

}  // namespace gramian::svm
