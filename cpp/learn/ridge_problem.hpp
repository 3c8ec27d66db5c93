// What the ridge solvers for tall, wide and large sparse data share.
#pragma once

#include "blas/rows.hpp"
#include "factor/cholesky.hpp"
#include "factor/condition.hpp"
#include "factor/tall_qr.hpp"
#include "learn/ridge.hpp"
#include "spectral/singular_values.hpp"

namespace gramian::ridge {

// Of a Gram matrix with a unit diagonal. Cholesky loses this factor of accuracy, and each step of
// refinement wins back as much as is left.
inline constexpr double kSafeCondition = 1e3, kRefinableCondition = 1e9;

struct Problem {
  const Samples& x;
  ConstMatrix<double> y;
  bool intercept;
  double alpha;
  Coefficients model;
  Diagnosis* diagnosis;

  double cutoff() const { return kEpsilon<double> * double(std::max(x.rows, x.cols)); }
};

inline void weigh_rows(const Samples& x, Index first, Matrix<double> block) {
  if (!x.weights) return;
  const Scratch<double> roots(block.rows);
  for (Index i = 0; i < block.rows; ++i) roots[i] = std::sqrt(x.weights[first + i]);
  scale_rows(block, roots.data());
}

// Rows of the weighted [1 X].
inline void load_weighted(const Samples& x, bool intercept, Index first, Matrix<double> block) {
  fill(block.left(intercept), 1);
  x.load(first, block.cols_from(intercept));
  weigh_rows(x, first, block);
}

inline Vector singular_values_of(ConstMatrix<double> m, Index count) {
  const Index n = std::min(m.rows, m.cols);
  const ScratchMatrix<double> square(n, n);
  m.rows == m.cols ? copy<double>(m, square)
                   : reduce_rows<double>(m.rows > m.cols ? m : m.transposed(), square);
  Vector values(std::max(count, n));
  singular_values(square, values.data());
  values.resize(count);
  return values;
}

// Factors a symmetric matrix, and returns the condition that it has with a unit diagonal.
inline double factor_and_estimate(Matrix<double> a) {
  const Scratch<double> factors(a.rows);
  for (Index i = 0; i < a.rows; ++i) factors[i] = 1 / std::sqrt(a(i, i));
  if (!all_finite(factors.data(), a.rows) || !factor_cholesky(a)) return INFINITY;
  const ScratchMatrix<double> unit(a.rows, a.rows);
  copy<double>(a, unit, Part::lower);
  scale_rows<double>(unit, factors.data());
  return std::pow(smallest_singular_value(lower(unit.view()), factors), -2);
}

inline Vector weighted_means(const Problem& problem, double weight) {
  Vector means(problem.y.cols);
  for (Index c = 0; problem.intercept && c < problem.y.cols; ++c) {
    for (Index i = 0; i < problem.x.rows; ++i) means[c] += problem.x.weight(i) * problem.y(i, c);
    means[c] /= weight;
  }
  return means;
}

// `top` is Qᵀ[1 X Y] for a Q whose first column spans the ones, so that below the first row X and Y
// are centred. Writes the model, given coefficients that fit those rows.
inline void finish(const Problem& problem, ConstMatrix<double> top, ConstMatrix<double> w) {
  const Index p = problem.x.cols;
  copy(w.top(p).transposed(), problem.model.coef);
  for (Index c = 0; c < w.cols; ++c) {
    problem.model.intercept[c] =
        problem.intercept
            ? (top(0, 1 + p + c) - dot(top.at(0, 1), problem.model.coef.at(c, 0), p)) / top(0, 0)
            : 0;
  }
}

// Each column's uncentred norm, which sets its rounding noise, or zero if it is nothing but noise.
inline Vector noise_norms(const Problem& problem, const ColumnSummary& summary) {
  Vector norms(problem.x.cols);
  for (Index j = 0; j < problem.x.cols; ++j) norms[j] = summary.root_mean_square(j);
  const double noise = problem.cutoff() * std::min(max_abs(norms.data(), problem.x.cols), 1.0);
  for (double& norm : norms) norm = norm > noise ? norm * std::sqrt(summary.weight) : 0;
  return norms;
}

// Returns false, with nothing written, if the Gram matrix is too ill-conditioned.
bool try_cholesky(const Problem& problem, const Design& z);
void solve_by_qr(const Problem& problem, const ColumnSummary& summary);
// Returns the name of the method.
const char* solve_wide(const Problem& problem, const ColumnSummary& summary);
void solve_by_lsqr(const Problem& problem, const Design& z, Progress& progress);

}  // namespace gramian::ridge
