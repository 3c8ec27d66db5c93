#include "lowrank/table.hpp"

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "data/samples.hpp"
#include "lowrank/gather.hpp"
#include "lowrank/table_row.hpp"

namespace gramian::lowrank {
namespace {

using V = Vec<double>;

// V and its squares, and every vector below, are padded with zeros to whole vectors.
class TableRowSolver {
 public:
  TableRowSolver(ConstMatrix<double> v, ConstMatrix<double> squares, Index rank, double alpha)
      : v_(v), squares_(squares), rank_(rank), alpha_(alpha), vectors_(8 * v.cols) {
    std::fill_n(is_free_, rank, 1.0);
  }

  // Returns the loss at the new u.
  double solve(const Table& table, Index i, double* u, const TableRule& rule) {
    constexpr double kShortest = 1e-6, kRounding = 8 * kEpsilon<double>;
    row.turn_to(table, i);
    moves_.resize(std::max<std::size_t>(moves_.size(), row.at.size()));
    std::copy_n(u, rank_ + 1, x_);
    if (row.size() == 0) std::fill_n(x_, rank_, 0.0);
    double cost = cost_after(0);
    for (int steps = 0; steps < rule.most_steps && find_step(); ++steps) {
      const double before = cost;
      double t = 1;
      while (!((cost = cost_after(t)) <= before * (1 + kRounding)) && t > 0)
        t = t > kShortest ? t / 2 : 0;
      std::copy_n(trial_, rank_, x_);
      if (!(before - cost > rule.tolerance * cost)) break;
    }
    std::copy_n(x_, rank_, u);
    return loss_;
  }

  void add_derivatives(Matrix<double> gradient, Matrix<double> curvature) const {
    each([&](Index k) {
      const V x = load(x_ + k), square = x * x;
      for (Index e = 0; e < row.size(); ++e) {
        double *const g = gradient.at(row.at[e], k), *const h = curvature.at(row.at[e], k);
        store(g, mul_add(V(row.slopes[e]), x, load(g)));
        store(h, mul_add(V(row.curvatures[e]), square, load(h)));
      }
    });
  }

  TableRow row;

 private:
  template <class Body>
  GRAMIAN_INLINE void each(const Body& body) const {
    for (Index k = 0; k < v_.cols; k += kLanes<double>) body(k);
  }
  template <class Body>
  GRAMIAN_INLINE double sum(const Body& body) const {
    V total(0);
    each([&](Index k) { total += body(k); });
    return xsimd::reduce_add(total);
  }
  void combine(ConstMatrix<double> rows, const Vector& amounts, double* into) const {
    add_combination(rows, row.at.data(), row.size(), amounts.data(), into);
  }

  double cost_after(double t) {
    const double square = sum([&](Index k) {
      const V x = t > 0 ? load(x_ + k) + t * load(step_ + k) : load(x_ + k);
      return store(trial_ + k, x), load(is_free_ + k) * x * x;
    });
    gather_scores(v_, row.at.data(), row.size(), trial_, row.scores.data());
    loss_ = row.evaluate();
    return loss_ + alpha_ * square / 2;
  }

  // The Newton step, by conjugate gradients on the Hessian scaled to a unit diagonal.
  bool find_step() {
    each([&](Index k) {
      store(residual_ + k, alpha_ * load(x_ + k)), store(scales_ + k, V(alpha_ + 1e-100));
      store(step_ + k, V(0));
    });
    combine(v_, row.slopes, residual_), combine(squares_, row.curvatures, scales_);
    double size = sum([&](Index k) {
      const V scale = load(is_free_ + k) / load(scales_ + k), r = load(residual_ + k);
      return store(scales_ + k, scale), store(p_ + k, -scale * r), scale * r * r;
    });
    const double enough = std::max(1e-2 * size, 1e-28);
    Index steps = 0;
    for (; steps < rank_ && size > enough; ++steps) {
      gather_scores(v_, row.at.data(), row.size(), p_, moves_.data());
      row.curve(moves_.data());
      each([&](Index k) { store(q_ + k, alpha_ * load(p_ + k)); });
      combine(v_, moves_, q_);
      const double curvature = sum([&](Index k) { return load(p_ + k) * load(q_ + k); });
      if (!(curvature > 1e-10 * size)) break;
      const V length(size / curvature);
      const double next = sum([&](Index k) {
        const V r = mul_add(length, load(q_ + k), load(residual_ + k));
        store(step_ + k, mul_add(length, load(p_ + k), load(step_ + k)));
        return store(residual_ + k, r), load(scales_ + k) * r * r;
      });
      const V keep(next / size);
      each([&](Index k) {
        store(p_ + k, keep * load(p_ + k) - load(scales_ + k) * load(residual_ + k));
      });
      size = next;
    }
    return steps > 0;
  }

  double* vector(Index i) { return &vectors_[i * v_.cols]; }

  const ConstMatrix<double> v_, squares_;
  const Index rank_;
  const double alpha_;
  double loss_ = 0;
  Vector moves_, vectors_;
  double *const x_ = vector(0), *const trial_ = vector(1), *const step_ = vector(2),
                *const residual_ = vector(3), *const scales_ = vector(4), *const p_ = vector(5),
                *const q_ = vector(6), *const is_free_ = vector(7);
};

}  // namespace

double fit_table_rows(const Table& table, ConstMatrix<double> v, const TableRule& rule,
                      Matrix<double> u, Matrix<double> gradient, Matrix<double> curvature) {
  const Index width = round_up(v.cols, kLanes<double>), size = v.rows * width;
  const double work = 64 * double(table.cells.size()) * double(width);
  const Index parts = segment_count(work, 2 * size);
  // Pair 0 is V and its squares. The others are each part's two derivatives.
  Vector pairs(2 * size * (parts + 1));
  const auto half = [&](Index pair, Index which) {
    return as_rows(pairs.data() + (2 * pair + which) * size, v.rows, width);
  };
  for (Index s = 0; s < v.rows; ++s) {
    for (Index k = 0; k < v.cols; ++k)
      half(0, 0)(s, k) = v(s, k), half(0, 1)(s, k) = v(s, k) * v(s, k);
  }
  Vector losses(parts);
  parallel_for(parts, work, [&](Index part) {
    TableRowSolver solver(half(0, 0), half(0, 1), v.cols - 1, rule.alpha);
    double loss = 0;
    for (Index i = u.rows * part / parts, done = 0; i < u.rows * (part + 1) / parts; ++i) {
      loss += solver.solve(table, i, u.at(i, 0), rule);
      solver.add_derivatives(half(part + 1, 0), half(part + 1, 1));
      if ((done += solver.row.size() + 1) > 4096) checkpoint(), done = 0;
    }
    losses[part] = loss;
  });
  for (Index part = 1; part < parts; ++part) {
    losses[0] += losses[part];
    add_scaled(half(1, 0).data, half(part + 1, 0).data, 2 * size, 1.0);
  }
  for (Index s = 0; s < v.rows; ++s) {
    std::copy_n(half(1, 0).at(s, 0), v.cols, gradient.at(s, 0));
    std::copy_n(half(1, 1).at(s, 0), v.cols, curvature.at(s, 0));
  }
  return losses[0];
}

}  // namespace gramian::lowrank
