#include "learn/hessian_factor.hpp"

#include <stdexcept>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/workspace.hpp"
#include "factor/cholesky.hpp"
#include "factor/condition.hpp"
#include "factor/pivoted_cholesky.hpp"

namespace gramian {
namespace {

// If L were right, M = L⁻¹ H L⁻ᵀ would be the identity. These are the rows of M where it is not.
struct ThinRows {
  std::vector<Index> pivots;
  Vector rows, floors;  // a diagonal entry under its floor is the columns' own rounding
};

ThinRows measure_thin_rows(ConstMatrix<double> l, Values diagonal, Product exact, double noise) {
  constexpr std::size_t kMost = 128;
  const Index n = l.rows;
  ThinRows thin;
  const Scratch<double> v(n), image(n);
  for (Index j = 0; j < n && thin.pivots.size() < kMost; ++j) {
    if (!(l(j, j) * l(j, j) < 1e-4 * diagonal[j])) continue;
    std::fill(v.begin(), v.end(), 0.0);
    v[j] = 1;
    solve(lower(l).range(0, j + 1).transposed(), v.column().top(j + 1));
    double squared_length = 0;
    for (Index i = 0; i <= j; ++i) squared_length += v[i] * v[i] * diagonal[i];
    if (squared_length < 1e11) continue;
    exact(v.data(), image.data());
    solve(lower(l), image.column());
    thin.pivots.push_back(j);
    thin.rows.insert(thin.rows.end(), image.begin(), image.end());
    thin.floors.push_back(noise * noise * squared_length);
  }
  return thin;
}

// Those of the thin directions that stand above their floors once all the others are taken out.
std::vector<Index> find_real(const ThinRows& thin, Index n) {
  const Index count = std::ssize(thin.pivots);
  const ScratchMatrix<double> couplings(count, n), schur(count, count);
  copy<double>(as_rows(thin.rows.data(), count, n), couplings);
  for (Index b = 0; b < count; ++b) {
    copy(couplings.col(thin.pivots[b]), schur.col(b));
    fill(couplings.col(thin.pivots[b]), 0);
  }
  subtract_product<double>(schur, couplings, couplings.transposed());
  double tolerance = 1;
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b) schur(a, b) /= std::sqrt(thin.floors[a] * thin.floors[b]);
    tolerance = std::max(tolerance, 1e-8 * schur(a, a));
  }
  std::vector<Index> order(count);
  order.resize(factor_pivoted_cholesky<double>(schur, tolerance, order));
  return order;
}

}  // namespace

double factor_and_estimate(Matrix<double> a) {
  const Scratch<double> factors(a.rows);
  for (Index i = 0; i < a.rows; ++i) factors[i] = 1 / std::sqrt(a(i, i));
  if (!all_finite(factors.data(), a.rows) || !factor_cholesky(a)) return INFINITY;
  const ScratchMatrix<double> unit(a.rows, a.rows);
  copy<double>(a, unit, Part::lower);
  scale_rows<double>(unit, factors.data());
  return std::pow(smallest_singular_value(lower(unit.view()), factors), -2);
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

ThinDirections factor_resolved(Matrix<double> a, Product exact, double noise) {
  const Index n = a.rows;
  const Scratch<double> diagonal(n);
  copy(a.diagonal(), diagonal.column());
  factor_damped(a);
  const ThinRows thin = measure_thin_rows(a, diagonal, exact, noise);
  if (thin.pivots.empty()) return {};
  const std::vector<Index> real = find_real(thin, n);
  if (real.empty()) return {std::ssize(thin.pivots), 0};

  const ScratchMatrix<double> m(n, n), l(n, n);
  set_identity<double>(m);
  for (const Index k : real) {
    copy(column_view(&thin.rows[k * n], n), m.col(thin.pivots[k]));
    copy(as_rows(&thin.rows[k * n], 1, n), m.row(thin.pivots[k]));
  }
  factor_damped(m);
  keep_only<double>(m, Part::lower);
  copy<double>(a, l, Part::lower);
  multiply<double>(a, l, m, Part::lower);
  return {std::ssize(thin.pivots), std::ssize(real)};
}

}  // namespace gramian
