#include "learn/quadratic.hpp"

#include <stdexcept>

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "core/workspace.hpp"
#include "factor/cholesky.hpp"
#include "iterative/krylov.hpp"

namespace gramian {

double dot(Column column, const double* x) {
  return column.rows ? sparse_dot(column.values, column.rows, column.size, x)
                     : dot(column.values, x, column.size);
}

void factor_damped(Matrix<double> a) {
  const Scratch<double> diagonal(a.rows);
  copy(a.diagonal(), diagonal.column());
  mirror_lower(a);  // the upper triangle keeps a copy
  for (double hair = 1e-14; hair < 1e3; hair *= 100) {
    for (Index i = 0; i < a.rows; ++i) a(i, i) = diagonal[i] > 0 ? diagonal[i] * (1 + hair) : 1;
    if (factor_cholesky(a)) return;
    mirror_lower(a.transposed());
  }
  throw std::invalid_argument(
      "The fit overflowed: X, y or the weights hold values too large for it.");
}

GramQuadratic::GramQuadratic(ConstMatrix<double> hessian, Vector start)
    : slopes(std::move(start)), hessian_(hessian) {
  for (Index j = 0; j < hessian.rows; ++j) diagonal.push_back(hessian(j, j));
}

void GramQuadratic::move(Index j, double distance) {
  add_scaled(slopes.data(), hessian_.at(j, 0), hessian_.cols, distance);
}

void GramQuadratic::multiply(std::span<const Index> active, const double* x, double* y) const {
  const Scratch<double> sum(hessian_.cols, 0);
  for (const Index j : active) add_scaled(sum.data(), hessian_.at(j, 0), hessian_.cols, *x++);
  for (const Index j : active) *y++ = sum[j];
}

void GramQuadratic::solve(std::span<const Index> active, Values ridge, Index, double* b) const {
  const Index n = std::ssize(active);
  const ScratchMatrix<double> l(n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) l.at(i, 0)[j] = hessian_.at(active[i], 0)[active[j]];
    l(i, i) += ridge[i];
  }
  factor_damped(l);
  solve_cholesky(l.view(), column_view(b, n));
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
  for (const Index j : active) add(j, *x++, sum);
  for (const Index j : active) *y++ = overlap(j, sum);
}

void ColumnQuadratic::solve(std::span<const Index> active, Values ridge, Index effort,
                            double* b) const {
  const Index n = std::ssize(active);
  const auto product = [&](const double* x, double* y) {
    multiply(active, x, y);
    for (Index i = 0; i < n; ++i) y[i] += (ridge[i] + 1e-9 * diagonal[active[i]]) * x[i];
  };
  const auto jacobi = [&](const double* x, double* y) {
    for (Index i = 0; i < n; ++i) y[i] = x[i] / std::max(diagonal[active[i]] + ridge[i], 1e-300);
  };
  conjugate_gradients(product, jacobi, Vector(b, b + n), 1e-3, effort, b);
}

}  // namespace gramian
