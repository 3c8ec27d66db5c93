// Each sample's variable is the slope a of its loss, and w = -Σ weight a x / l2. A free intercept
// makes the weighted slopes sum to zero. That is enforced by an augmented Lagrangian: a constant
// column stands in for the intercept's change, and is folded into the intercept after each sweep.
#include "learn/dual_descent.hpp"

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "data/column.hpp"
#include "learn/pointwise.hpp"

namespace gramian {
namespace {

// Steps that go a little too far cross a narrow valley sooner.
constexpr double kOverRelaxation = 1.5;

class DualProblem {
 public:
  DualProblem(const Samples& x, const double* y, bool intercept, LossSpec spec, double l2,
              double* w)
      : x_(x),
        values_(x.is_sparse() ? x.values : x.dense.as<double>().data),
        loss_(Piecewise::of(spec)),
        l2_(l2),
        w_(w) {
    std::fill_n(w, x.cols, 0.0);
    for (Index i = 0; i < x.rows; ++i) {
      const Index begin = x.is_sparse() ? x.starts[i] : i * x.dense.row_stride;
      const Index size = x.is_sparse() ? x.starts[i + 1] - begin : x.cols;
      const bool regression = is_regression(spec.kind);
      if (x.weight(i) == 0) continue;
      rows_.push_back({begin, size, regression ? 1 : -y[i], regression ? -y[i] : 1, x.weight(i),
                       dot(values_ + begin, values_ + begin, size)});
      constant_ += rows_.back().length;
      if (intercept && regression) level_ += (y[i] - level_) / double(rows_.size());
    }
    constant_ = intercept ? std::max(constant_ / double(rows_.size()) * 0.04, 1e-6 * l2) : 0;
    active_ = std::ssize(rows_);
  }

  // Samples that are held at a bound by more than the last sweep's largest move sit out until the
  // next measurement. Returns a bound of what the others still add to the gap.
  double sweep() {
    shuffle(std::span(rows_).first(active_), std::uint64_t(entries_read));
    const double softness = loss_.stiffness == Piecewise::kHuge ? 0 : 1 / loss_.stiffness;
    double largest = 0, gap = 0;
    for (Index k = 0; k < active_; checkpoint_at(++k)) {
      Row& row = rows_[k];
      if (k + 4 < active_ && x_.is_sparse())
        prefetch(x_.values + rows_[k + 4].begin), prefetch(x_.columns + rows_[k + 4].begin);
      entries_read += double(row.size + 8);
      const double r = residual(row),
                   stiffness = std::max(
                       row.weight * (row.length + constant_) / (kOverRelaxation * l2_), 1e-300);
      const double pull = r + stiffness * row.slope, beyond = std::abs(pull) - loss_.dead_zone;
      const double free = std::copysign(std::max(beyond, 0.0), pull) / (stiffness + softness);
      const double change = std::clamp(free, loss_.low, loss_.high) - row.slope;
      if (change == 0) {
        const double hold =
            beyond < 0 ? -beyond : std::abs(free - row.slope) * (stiffness + softness);
        if (hold > threshold_) std::swap(rows_[k--], rows_[--active_]);
        continue;
      }
      gap += own_gap(row, r);
      largest = std::max(largest, std::abs(change) * (stiffness + softness));
      row.slope += change;
      const double push = -row.sign * row.weight * change / l2_;
      x_.is_sparse()
          ? sparse_add_scaled(w_, values_ + row.begin, x_.columns + row.begin, row.size, push)
          : add_scaled(w_, values_ + row.begin, row.size, push);
      drift_ += push * constant_;
    }
    threshold_ = largest;
    level_ += drift_;
    return gap;
  }

  // The objective and the duality gap, over all the samples.
  std::pair<double, double> measure(double unit) {
    double value = l2_ / 2 * dot(w_, w_, x_.cols), gap = 0, imbalance = 0;
    for (const Row& row : rows_) {
      const double r = residual(row);
      value += row.weight * loss_.at(r).value;
      gap += own_gap(row, r);
      imbalance += row.sign * row.weight * row.slope;
    }
    entries_read += double(x_.entries());
    active_ = std::ssize(rows_);
    // The intercept's own error is far below a score's size by the time that this matters.
    return {value, gap + (constant_ > 0 ? std::abs(imbalance) * unit / 100 : 0)};
  }

  double intercept() const { return level_ + drift_; }
  double entries_read = 0;

 private:
  // The residual is sign x score + offset.
  struct Row {
    Index begin, size;
    double sign, offset, weight, length, slope = 0;
  };

  double residual(const Row& row) const {
    const Column entries{values_ + row.begin, x_.is_sparse() ? x_.columns + row.begin : nullptr,
                         row.size};
    return row.sign * (dot(entries, w_) + intercept()) + row.offset;
  }
  double own_gap(const Row& row, double r) const {
    return row.weight * (loss_.at(r).value - loss_.bound(r, row.slope));
  }

  const Samples& x_;
  const double* const values_;
  const Piecewise loss_;
  const double l2_;
  double* const w_;
  List<Row> rows_;
  Index active_;
  double constant_ = 0, level_ = 0, drift_ = 0, threshold_ = INFINITY;
};

}  // namespace

bool try_dual_descent(const Samples& x, const double* y, bool intercept, LossSpec loss, double l2,
                      double unit, Coefficients model, Progress& progress) {
  DualProblem problem(x, y, intercept, loss, l2, model.coef.data);
  const bool is_kinked = Piecewise::of(loss).stiffness == Piecewise::kHuge;
  const double goal = std::max(progress.tolerance / (is_kinked && x.is_sparse() ? 10 : 100), 1e-13);
  const double pass = double(x.entries() + 8 * x.rows);
  progress.method = "dual-descent";
  double aim = INFINITY, best = INFINITY, halved_at = 0;
  while (!progress.exhausted()) {
    const double limit = problem.entries_read + 50 * pass;
    while (problem.sweep() > aim && problem.entries_read < limit) checkpoint();
    checkpoint();
    const auto [value, left] = problem.measure(unit);
    *model.intercept = problem.intercept();
    progress.record(value);
    if (left <= goal * value) return progress.outcome = Outcome::converged, true;
    // Newton's method is the better bet once the gap stops halving, and soon if it is still wide.
    if (left < best / 2) best = left, halved_at = problem.entries_read;
    const double patience = !x.is_sparse() ? 40 : left > 0.5 * value ? 200 : 2000;
    if (problem.entries_read - halved_at > patience * pass) break;
    aim = std::max(left / 30, goal * value / 2);
  }
  return false;
}

}  // namespace gramian
