// What the ridge solvers for tall, wide and large sparse data share.
#pragma once

#include "blas/rows.hpp"
#include "data/weigh_rows.hpp"
#include "factor/cholesky.hpp"
#include "factor/tall_qr.hpp"
#include "learn/hessian_factor.hpp"
#include "learn/ridge.hpp"
#include "spectral/svd.hpp"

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

// Rows of the weighted [1 X].
inline void load_weighted(const Samples& x, bool intercept, Index first, Matrix<double> block) {
  fill(block.left(intercept), 1);
  x.load(first, block.cols_from(intercept));
  weigh_rows(x, first, block);
}

inline Vector singular_values_of(ConstMatrix<double> m, Index count) {
  Vector values(std::max(count, std::min(m.rows, m.cols)));
  singular_values(m, values.data());
  values.resize(count);
  return values;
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

// The targets less their levels, and the lower triangle of the weighted Gram matrix of [Z Y].
struct Moments {
  Moments(const Problem& problem, const Design& z);

  Vector levels;
  ScratchMatrix<double> y, gram;
};

// From `top`, the triangle of [1 X] beside Qᵀ Y: the shortest coefficients `w`, and their rank.
Index solve_shortest(const Problem& problem, ConstMatrix<double> top, Values norms,
                     Matrix<double> w);
// Writes the model and the diagnosis. `errors` are the squares that `top` leaves out.
void finish_deficient(const Problem& problem, ConstMatrix<double> top, ConstMatrix<double> w,
                      Index rank, Vector errors);

// These return false, with nothing written, if the Gram matrix is too ill-conditioned for them.
bool try_cholesky(const Problem& problem, const Design& z, const Moments& moments);
bool try_dependent_columns(const Problem& problem, const Design& z, const Moments& moments);
void solve_by_qr(const Problem& problem, const ColumnSummary& summary);
// Returns the name of the method.
const char* solve_wide(const Problem& problem, const ColumnSummary& summary);
void solve_by_lsqr(const Problem& problem, const Design& z, Progress& progress);

}  // namespace gramian::ridge
