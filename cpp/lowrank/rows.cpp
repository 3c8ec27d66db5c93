#include "lowrank/rows.hpp"

#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "factor/cholesky.hpp"
#include "lowrank/row_loss.hpp"

namespace gramian::lowrank {
namespace {

using V = Vec<double>;

// Sums run(rows) over runs of rows, in an order that depends on the entries alone.
template <class Run>
Cost sum_over_runs(std::span<const Term> terms, Index width, const Run& run) {
  const Index each = std::max<Index>(64, (Index{1} << 17) / (width + 16));
  const List<Index> bounds = even_runs(terms, each);
  List<Cost> costs(bounds.size() - 1);
  parallel_for(std::ssize(costs), kParallelWork * double(costs.size()) / 2, [&](Index r) {
    checkpoint();
    costs[r] = run(Range{bounds[r], bounds[r + 1]});
  });
  Cost total;
  for (const Cost& cost : costs) total.loss += cost.loss, total.penalty += cost.penalty;
  return total;
}

// What the rows share. Each array is padded with zeros to whole vectors.
struct Columns {
  Columns(std::span<const Term> terms, Values given)
      : width(std::ssize(given)),
        padded(round_up(width, kLanes<double>)),
        l2(padded),
        is_free(padded),
        mean_square(padded) {
    for (Index k = 0; k < width; ++k) {
      if (std::isfinite(given[k])) l2[k] = given[k], is_free[k] = 1;
    }
    constexpr Index kSample = 512;
    for (const Term& term : terms) {
      const Index size = term.entries.size(), sample = std::min(size, kSample);
      for (Index s = 0; s < sample; ++s) {
        const double* const v = term.other.at(term.entries.columns[s * size / sample], 0);
        for (Index k = 0; k < width; ++k) mean_square[k] += v[k] * v[k] / double(sample);
      }
    }
  }

  Index width, padded;
  Vector l2, is_free;
  Vector mean_square;  // of V's columns, over a sample of the entries
};

class RowSolver {
 public:
  RowSolver(std::span<const Term> terms, const RowRule& rule, const Columns& columns, Range rows)
      : rule_(rule), c_(columns), loss_(terms, rows), vectors_(6 * c_.padded, 0.0) {}

  Cost improve(Index i, double* u) {
    each([&](Index k) { store(gradient_ + k, V(0)), store(step_ + k, V(0)); });
    std::copy_n(u, c_.width, x_);
    const Cost before{loss_.start(i, x_, gradient_), penalty_after(0)};
    each([&](Index k) {
      const V whole = mul_add(load(&c_.l2[k]), load(x_ + k), load(gradient_ + k));
      store(gradient_ + k, whole * load(&c_.is_free[k]));
    });
    rule_.method == RowMethod::conjugate_gradients ? conjugate_gradients() : step_by_hessian();

    constexpr double kShortest = 1e-4, kRounding = 4 * kEpsilon<double>;
    const double bar = before.loss + before.penalty;
    for (double t = rule_.relaxation; t > kShortest; t = t > 1 ? 1 : t / 2) {
      const Cost after{loss_.value_along_direction(t), penalty_after(t)};
      if (!(after.loss + after.penalty <= bar + kRounding * std::abs(bar))) continue;
      for (Index k = 0; k < c_.width; ++k) u[k] = x_[k] + t * step_[k];
      return after;
    }
    return before;
  }

 private:
  template <class Body>
  GRAMIAN_INLINE void each(const Body& body) const {
    for (Index k = 0; k < c_.padded; k += kLanes<double>) body(k);
  }
  template <class Body>
  GRAMIAN_INLINE double sum(const Body& body) const {
    V total(0);
    each([&](Index k) { total += body(k); });
    return xsimd::reduce_add(total);
  }

  double penalty_after(double t) const {
    return sum([&](Index k) {
      const V x = load(x_ + k) + t * load(step_ + k);
      return 0.5 * load(&c_.l2[k]) * x * x + rule_.l1 * load(&c_.is_free[k]) * abs(x);
    });
  }

  // The preconditioner is the diagonal that the Hessian would have if this row's entries were
  // typical. It is near the whole Hessian when V's columns are orthogonal.
  void conjugate_gradients() {
    double* const residual = gradient_;
    double size = sum([&](Index k) {
      const V diagonal = loss_.total_curvature * load(&c_.mean_square[k]) + load(&c_.l2[k]);
      const V scale = select(diagonal > V(kSafeMin<double>), load(&c_.is_free[k]) / diagonal, V(0));
      const V r = load(residual + k);
      store(scales_ + k, scale), store(p_ + k, -scale * r);
      return scale * r * r;
    });
    const double enough = 1e-4 * size;
    for (Index left = rule_.steps; left > 0 && size > enough; --left) {
      const double own = sum([&](Index k) {
        const V q = load(&c_.l2[k]) * load(p_ + k);
        return store(q_ + k, q), q * load(p_ + k);
      });
      const double curvature = own + loss_.curve(p_, left > 1 ? q_ : nullptr);
      if (!(curvature > 1e-8 * size)) break;
      const double length = size / curvature;
      loss_.extend_direction(length);
      const double next = sum([&](Index k) {
        const V r = mul_add(V(length), load(q_ + k), load(residual + k));
        store(step_ + k, mul_add(V(length), load(p_ + k), load(step_ + k)));
        return store(residual + k, r), load(scales_ + k) * r * r;
      });
      const V keep(next / size);
      each([&](Index k) {
        store(p_ + k, keep * load(p_ + k) - load(scales_ + k) * load(residual + k));
      });
      size = next;
    }
  }

  void step_by_hessian() {
    const Index n = c_.width;
    const ScratchMatrix<double> h(n, n);
    for (Index k = 0; k < n; ++k) std::fill_n(h.at(k, 0), n, 0.0), h(k, k) = c_.l2[k];
    loss_.add_hessian(h);
    rule_.method == RowMethod::cholesky ? solve_damped(h) : sweep_coordinates(h);
    loss_.curve(step_, nullptr);
    loss_.extend_direction(1);
  }

  // Without a penalty, a row with few entries has a singular Hessian.
  void solve_damped(Matrix<double> h) {
    constexpr double kDamping = 1e-10;
    for (Index k = 0; k < h.rows; ++k) {
      h(k, k) *= 1 + kDamping;
      if (c_.is_free[k] && h(k, k) > 0) continue;
      for (Index j = 0; j < h.rows; ++j) h(k, j) = h(j, k) = j == k;
    }
    if (!factor_cholesky(h)) return;
    for (Index k = 0; k < h.rows; ++k) step_[k] = -gradient_[k];
    solve_cholesky<double>(h, column_view(step_, h.rows));
  }

  void sweep_coordinates(ConstMatrix<double> h) {
    for (Index sweep = 0; sweep < rule_.steps; ++sweep) {
      for (Index k = 0; k < h.rows; ++k) {
        if (!c_.is_free[k]) continue;
        const double pull = h(k, k) * (x_[k] + step_[k]) - gradient_[k];
        const double size = (rule_.positive ? pull : std::abs(pull)) - rule_.l1;
        const double best = size > 0 && h(k, k) > 0 ? std::copysign(size, pull) / h(k, k) : 0;
        const double change = best - x_[k] - step_[k];
        step_[k] = best - x_[k];
        if (change != 0) add_scaled(gradient_, h.at(k, 0), h.cols, change);
      }
    }
  }

  double* vector(Index i) { return &vectors_[i * c_.padded]; }

  const RowRule& rule_;
  const Columns& c_;
  RowLoss loss_;
  Scratch<double> vectors_;
  double *const x_ = vector(0), *const gradient_ = vector(1), *const step_ = vector(2),
                *const scales_ = vector(3), *const p_ = vector(4), *const q_ = vector(5);
};

}  // namespace

Cost improve_rows(std::span<const Term> terms, const RowRule& rule, Matrix<double> u) {
  const Columns columns(terms, rule.l2);
  const bool forms_hessians = rule.method != RowMethod::conjugate_gradients;
  return sum_over_runs(terms, u.cols * (forms_hessians ? 1 + u.cols / 16 : 1), [&](Range rows) {
    RowSolver solver(terms, rule, columns, rows);
    Cost total;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Cost cost = solver.improve(i, u.at(i, 0));
      total.loss += cost.loss, total.penalty += cost.penalty;
    }
    return total;
  });
}

double loss_gradient(std::span<const Term> terms, ConstMatrix<double> u, Matrix<double> gradient) {
  const auto run = [&](Range rows) {
    RowLoss loss(terms, rows);
    Cost total;
    for (Index i = rows.begin; i < rows.end; ++i) {
      std::fill_n(gradient.at(i, 0), u.cols, 0.0);
      total.loss += loss.start(i, u.at(i, 0), gradient.at(i, 0));
    }
    return total;
  };
  return sum_over_runs(terms, u.cols, run).loss;
}

void pair_scores(ConstMatrix<double> u, ConstMatrix<double> v, const Index* rows,
                 const Index* columns, std::span<double> scores) {
  const Index count = std::ssize(scores);
  parallel_ranges(count, 4096, kWorkPerEntry * double(count * u.cols), [&](Index begin, Index end) {
    checkpoint();
    for (Index e = begin; e < end; ++e)
      scores[e] = dot(u.at(rows[e], 0), v.at(columns[e], 0), u.cols);
  });
}

}  // namespace gramian::lowrank
