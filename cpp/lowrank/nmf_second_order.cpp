// Where rows do not share a Hessian, each forms its own from its entries, lowers that quadratic
// model over w ≥ 0, and goes as far towards the result as the divergence allows.
#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/workspace.hpp"
#include "lowrank/gather.hpp"
#include "lowrank/nmf_quadratic.hpp"
#include "lowrank/nmf_update.hpp"

namespace gramian::nmf {
namespace {

using V = Vec<double>;

class RowSolver {
 public:
  // `totals` sums the rows of V for the I-divergence of a complete X, whose zeros add nothing else.
  RowSolver(const Side& side, ConstMatrix<double> other, Values totals,
            std::span<const Index> order)
      : side_(side),
        other_(other),
        totals_(totals),
        width_(other.row_stride),
        quadratic_(other.cols, order),
        columns_(other.rows),
        values_(other.rows),
        scores_(other.rows),
        moves_(other.rows),
        vectors_(3 * width_, 0.0),
        hessian_(other.cols, width_),
        block_(kBlock, width_) {}

  // Returns the divergence and the penalty after the step.
  double improve(Index i, double* w) {
    find_entries(i);
    if (count_ == 0) return std::fill_n(w, width_, 0.0), 0;
    lowrank::gather_scores(padded(other_), at_, count_, w, scores_.data());
    find_model(w);
    std::copy_n(w, width_, step_);
    if (side_.model.solver == Solver::newton) {
      quadratic_.newton_step(hessian_, gradient_, step_);
    } else {
      const double first = quadratic_.sweep(hessian_, gradient_, step_);
      for (Index left = 5; left > 0; --left) {
        if (quadratic_.sweep(hessian_, gradient_, step_) <= 0.01 * first) break;
      }
    }
    add_scaled(step_, w, width_, -1.0);
    lowrank::gather_scores(padded(other_), at_, count_, step_, moves_.data());

    const double before = is_squares() ? INFINITY : cost_after(w, 0);
    for (double t = longest_step(); t > 1e-4; t /= 2) {
      const double after = cost_after(w, t);
      if (after <= before) return std::copy_n(trial_, width_, w), after;
    }
    return before;
  }

 private:
  static constexpr Index kBlock = 64;

  bool is_squares() const { return side_.model.beta == 2; }

  void find_entries(Index i) {
    const Samples& x = side_.x;
    if (x.is_sparse() && !totals_.empty()) {
      at_ = x.columns + x.starts[i], x_ = x.values + x.starts[i];
      count_ = x.starts[i + 1] - x.starts[i];
      return;
    }
    x.load(i, as_rows(values_.data(), 1, x.cols));
    at_ = columns_.data(), x_ = values_.data(), count_ = 0;
    for (Index j = 0; j < x.cols; ++j) {
      const double value = values_[j];
      columns_[count_] = std::int32_t(j), values_[count_] = value;
      count_ += totals_.empty() ? value == value : value > 0;
    }
  }

  void find_model(const double* w) {
    const auto [l1, l2] = side_.penalty;
    fill<double>(hessian_, 0);
    for (Index j = 0; j < other_.cols; ++j) {
      gradient_[j] = (totals_.empty() ? 0 : totals_[j]) + l1 + l2 * w[j];
      hessian_(j, j) = l2;
    }
    for (Index first = 0; first < count_; first += kBlock) {
      const Index size = std::min(kBlock, count_ - first);
      double slopes[kBlock], roots[kBlock];  // of the curvatures
      for_each_vector<double>(0, size, [&](Index e, auto lanes) {
        const V x = lanes.load(x_ + first + e), s = lanes.load(&scores_[first + e]);
        const V inverse = is_squares() ? V(1) : 1 / (s + kLeastScore);
        store(slopes + e, is_squares() ? s - x : double(totals_.empty()) - x * inverse);
        store(roots + e, is_squares() ? V(1) : xsimd::sqrt(x) * inverse);
      });
      lowrank::add_combination(padded(other_), at_ + first, size, slopes, gradient_);
      for (Index e = 0; e < size; ++e) {
        for (Index j = 0; j < width_; j += kLanes<double>)
          store(block_.at(e, j), load(other_.at(at_[first + e], j)) * roots[e]);
      }
      const ConstMatrix<double> rows = block_.top(size);
      gemm<double>(hessian_, Update::add, rows.left(other_.cols).transposed(), rows);
    }
  }

  // Newton's method only doubles a score that is too small, so none may fall very far at once.
  double longest_step() const {
    if (is_squares()) return 1;
    V steepest(0);
    for_each_vector<double>(0, count_, [&](Index e, auto lanes) {
      const V fall = -lanes.load(&moves_[e]) / (lanes.load(&scores_[e]) + kLeastScore);
      steepest = xsimd::max(steepest, xsimd::select(lanes.load(x_ + e) > V(0), fall, V(0)));
    });
    return 0.9 / std::max(largest_lane<double>(steepest), 0.9);
  }

  double cost_after(const double* w, double t) {
    for (Index j = 0; j < other_.cols; ++j) trial_[j] = std::max(w[j] + t * step_[j], 0.0);
    V loss(0);
    for_each_vector<double>(0, count_, [&](Index e, auto lanes) {
      const V x = lanes.load(x_ + e);
      const V s = xsimd::max(lanes.load(&scores_[e]) + t * lanes.load(&moves_[e]), V(0));
      if (is_squares()) {
        loss += 0.5 * (x - s) * (x - s);
      } else {
        loss += surprise(x, x / (s + kLeastScore)) + (totals_.empty() ? s - x : -x);
      }
    });
    return xsimd::reduce_add(loss) + dot(totals_.data(), trial_, std::ssize(totals_)) +
           penalty_of(as_rows(trial_, 1, width_), side_.penalty);
  }

  const Side& side_;
  const ConstMatrix<double> other_;
  const Values totals_;
  const Index width_;
  BoundedQuadratic quadratic_;
  const Scratch<std::int32_t> columns_;
  const Scratch<double> values_, scores_, moves_, vectors_;
  const ScratchMatrix<double> hessian_, block_;
  double *const gradient_ = &vectors_[0], *const step_ = &vectors_[width_],
                *const trial_ = &vectors_[2 * width_];
  // The entries of the row in hand.
  const std::int32_t* at_ = nullptr;
  const double* x_ = nullptr;
  Index count_ = 0;
};

class SecondOrderUpdate final : public RowUpdate {
 public:
  explicit SecondOrderUpdate(const Side& side) : side_(side), order_(side.model) {}

  double improve(Matrix<double> rows, ConstMatrix<double> other, bool) override {
    const Vector totals = side_.survey.missing ? Vector() : column_sums(other);
    const std::span<const Index> order = order_.next(rows.cols);
    const double entry_work = double(rows.cols * (2 * rows.cols + 30) + 300);
    return sum_over_rows(side_.x, entry_work, 10 * entry_work, [&](Range range) {
      RowSolver solver(side_, other, totals, order);
      double cost = 0;
      for (Index i = range.begin; i < range.end; ++i) {
        cost += solver.improve(i, rows.at(i, 0));
        if (i % 16 == 0) checkpoint();
      }
      return cost;
    });
  }

 private:
  const Side& side_;
  SweepOrder order_;
};

}  // namespace

std::unique_ptr<RowUpdate> second_order_update(const Side& side) {
  return std::make_unique<SecondOrderUpdate>(side);
}

}  // namespace gramian::nmf
