#include "learn/quadratic.hpp"

#include "blas/vector.hpp"
#include "core/workspace.hpp"
#include "data/column.hpp"
#include "factor/cholesky.hpp"
#include "learn/heavy_block.hpp"
#include "learn/hessian_factor.hpp"
#include "learn/pinned_ridge.hpp"

namespace gramian {

void Quadratic::move(std::span<const Index> active, const double* distances) {
  for (const Index j : active) move(j, *distances++);
}

GramQuadratic::GramQuadratic(ConstMatrix<double> hessian, Product exact, Vector start)
    : slopes(std::move(start)), hessian_(hessian), exact_(exact) {
  for (Index j = 0; j < hessian.rows; ++j) diagonal.push_back(hessian(j, j));
}

void GramQuadratic::add_product(std::span<const Index> active, const double* x, bool exactly,
                                double* sum) const {
  const Index n = hessian_.cols;
  if (!exactly) {
    for (const Index j : active) add_scaled(sum, hessian_.at(j, 0), n, *x++);
    return;
  }
  Vector whole(n), image(n);
  for (const Index j : active) whole[j] = *x++;
  exact_(whole.data(), image.data());
  add_scaled(sum, image.data(), n, 1.0);
}

void GramQuadratic::move(Index j, double distance) {
  add_scaled(slopes.data(), hessian_.at(j, 0), hessian_.cols, distance);
}

void GramQuadratic::move(std::span<const Index> active, const double* distances) {
  add_product(active, distances, has_twins, slopes.data());
}

void GramQuadratic::multiply(std::span<const Index> active, const double* x, double* y) const {
  const Scratch<double> sum(hessian_.cols, 0);
  add_product(active, x, has_twins, sum.data());
  for (const Index j : active) *y++ = sum[j];
}

void GramQuadratic::solve(const Support& support, Index, double* b) {
  const std::span<const Index> active = support.active;
  const Index n = std::ssize(active);
  const ScratchMatrix<double> l(n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) l.at(i, 0)[j] = hessian_.at(active[i], 0)[active[j]];
  }
  const PinnedRidge ridge(l, support.ridge, support.groups, outputs);
  const auto exact = [&](const double* x, double* y) {
    Vector sum(hessian_.cols);
    add_product(active, x, true, sum.data());
    for (Index i = 0; i < n; ++i) y[i] = sum[active[i]];
    ridge.add_product(x, y);
  };
  if (support.loose.size() > 1 && wasted_products_ < 256) {
    const ThinDirections thin = factor_resolved(l, exact);
    has_twins |= thin.real > 0;
    wasted_products_ += thin.real > 0 ? 0 : thin.measured;
  } else {
    factor_damped(l);
  }
  solve_cholesky(l.view(), column_view(b, n));
  ridge.release(b);
}

Index GramQuadratic::solve_cost(Index active) const {
  return 2 + (active * (active + 400) / 16 + 500) / (hessian_.cols + 100);
}

ColumnQuadratic::ColumnQuadratic(std::span<const Column> columns, Values h, Values means,
                                 double total_weight, Vector start)
    : columns_(columns),
      h_(h),
      means_(means),
      total_weight_(total_weight),
      start_(std::move(start)),
      state_{Vector(h.size())} {
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const auto [values, rows, size] = columns[j];
    double sum = 0;
    for (Index e = 0; e < size; ++e) sum += h[rows ? rows[e] : e] * values[e] * values[e];
    diagonal.push_back(std::max(sum - total_weight * means[j] * means[j], 1e-12 * sum));
  }
}

void ColumnQuadratic::add(Index j, double factor, Combination& sum) const {
  const auto [values, rows, size] = columns_[j];
  double* const out = sum.weighted.data();
  const double* const h = h_.data();
  if (rows) {
    for (Index e = 0; e < size; ++e) out[rows[e]] += factor * values[e] * h[rows[e]];
  } else {
    for (Index i = 0; i < size; ++i) out[i] += factor * values[i] * h[i];
  }
  sum.mean += factor * means_[j];
}

double ColumnQuadratic::overlap(Index j, const Combination& sum) const {
  return dot(columns_[j], sum.weighted.data()) - total_weight_ * means_[j] * sum.mean;
}

void ColumnQuadratic::multiply(std::span<const Index> active, const double* x, double* y) const {
  Combination sum{Vector(h_.size())};
  for (const Index j : active) {
    if (const double factor = *x++; factor != 0) add(j, factor, sum);
  }
  for (const Index j : active) *y++ = overlap(j, sum);
}

void ColumnQuadratic::solve(const Support& support, Index effort, double* b) {
  const std::span<const Index> active = support.active;
  const Index n = std::ssize(active);
  // The support may be larger than its rank, so all but the heavy columns are damped.
  Vector ridge = support.ridge, heavy_ridge;
  for (Index i = 0; i < n; ++i) ridge[i] += 1e-9 * diagonal[active[i]];
  std::vector<Index> members, heavy;
  for (const Index i : support.loose) {
    if (2 * columns_[active[i]].size < std::ssize(h_) || heavy.size() == HeavyBlock::kLargest)
      continue;
    members.push_back(i);
    heavy.push_back(active[i]);
    heavy_ridge.push_back(ridge[i] = support.ridge[i] + 1e-23 * diagonal[active[i]]);
  }
  const HeavyBlock block(std::move(members), [&](const double* x, double* y) {
    multiply(heavy, x, y);
    for (std::size_t i = 0; i < heavy.size(); ++i) y[i] += heavy_ridge[i] * x[i];
  });

  const auto product = [&](const double* x, double* y) {
    multiply(active, x, y);
    for (Index i = 0; i < n; ++i) y[i] += ridge[i] * x[i];
  };
  const auto precondition = [&](const double* x, double* y) {
    for (Index i = 0; i < n; ++i) y[i] = x[i] / std::max(diagonal[active[i]] + ridge[i], 1e-300);
    block.solve(x, 1, y);
  };
  // Early on, the support is still changing, and a rough step serves as well.
  const double tolerance = effort < 30 && heavy.empty() ? 0.05 : 1e-3;
  conjugate_gradients(product, precondition, Vector(b, b + n), tolerance, effort, b);
}

}  // namespace gramian
