// Least squares on columns with exact dependences, as one-hot codes have, at the price of a Gram
// matrix. Pivoted Cholesky proposes a basis and writes each other column, and each target, in terms
// of it. One pass over the data refines those combinations and tells whether the columns' are
// exact.
#include "factor/pivoted_cholesky.hpp"
#include "factor/qr.hpp"
#include "learn/ridge_problem.hpp"

namespace gramian::ridge {
namespace {

// Puts a basis first in `order`, and returns its size.
Index choose_basis(ConstMatrix<double> gram, std::span<Index> order) {
  const Index d = gram.rows;
  const ScratchMatrix<double> unit(d, d);
  const Scratch<double> factors(d);
  for (Index j = 0; j < d; ++j) factors[j] = gram(j, j) > 0 ? 1 / std::sqrt(gram(j, j)) : 0;
  copy<double>(gram, unit);
  scale_rows<double>(unit, factors.data());
  scale_cols<double>(unit, factors.data());
  return factor_pivoted_cholesky<double>(unit, 1e-11, order);
}

// Writes Qᵀ[1 X Y] in the user's units, given some rows with the inner products of [Z Y].
void triangulate(const Design& z, ConstMatrix<double> rows, Values levels, Matrix<double> top) {
  const Index p = z.x.cols, first = z.has_intercept;
  const ScratchMatrix<double> user(z.cols, rows.cols);
  fill<double>(user, 0);
  for (Index i = 0; i < rows.rows; ++i) {
    if (first) user(i, 0) = rows(i, p);
    for (Index j = 0; j < p; ++j)
      user(i, first + j) = z.scales[j] > 0 ? rows(i, j) / z.scales[j] : 0;
    for (Index j = z.cols; j < rows.cols; ++j) user(i, j) = rows(i, j);
  }
  factor_qr<double>(user, top, Couplings<double>(z.cols));
  // A shift adds a multiple of the ones, which now lie in the first row alone.
  if (!first) return;
  add_scaled(top.at(0, 1), z.shifts.data(), p, top(0, 0));
  add_scaled(top.at(0, z.cols), levels.data(), std::ssize(levels), top(0, 0));
}

}  // namespace

bool try_dependent_columns(const Problem& problem, const Design& z, const Moments& moments) {
  const Index d = z.cols, k = problem.y.cols;
  const Matrix<double> gram = moments.gram;
  mirror_lower(gram);
  std::vector<Index> order(d);
  const Index rank = choose_basis(gram.block(0, 0, d, d), order), spare = d - rank;
  if (rank == 0 || spare == 0) return false;
  for (Index c = 0; c < k; ++c) order.push_back(d + c);

  const Index count = spare + k;
  const ScratchMatrix<double> l(rank, rank), combinations(rank, count), step(rank, count);
  for (Index i = 0; i < rank; ++i) {
    for (Index j = 0; j <= i; ++j) l(i, j) = gram(order[i], order[j]);
    for (Index c = 0; c < count; ++c) combinations(i, c) = gram(order[i], order[rank + c]);
  }
  if (!(factor_and_estimate(l) < 1e7)) return false;
  solve_cholesky(l.view(), combinations.view());

  // Z V is what the basis leaves of the other columns, and what it explains of the targets.
  Vector v(d * count), image(d * count);
  for (Index i = 0; i < rank; ++i) std::copy_n(combinations.at(i, 0), count, &v[order[i] * count]);
  for (Index c = 0; c < spare; ++c) v[order[rank + c] * count + c] = -1;
  const ScratchMatrix<double> squares(z.rows, k, Order::column_major);
  const auto to_residuals = [&](Range rows, double* block) {
    for (Index r = rows.begin; r < rows.end; ++r, block += count) {
      for (Index c = 0; c < k; ++c) {
        const double residual = block[spare + c] -= moments.y(r, c);
        squares(r, c) = z.x.weight(r) * residual * residual;
      }
      if (z.x.weights) scale(block, count, z.x.weights[r]);
    }
  };
  z.sweep(v.data(), count, to_residuals, image.data());
  for (Index i = 0; i < rank; ++i) std::copy_n(&image[order[i] * count], count, step.at(i, 0));
  solve(lower(l.view()), step.view());

  Vector errors(k);
  for (Index c = 0; c < count; ++c) {
    double left = c < spare ? 0 : sum_abs(squares.at(0, c - spare), z.rows);
    for (Index j = 0; c < spare && j < d; ++j) left += v[j * count + c] * image[j * count + c];
    for (Index i = 0; i < rank; ++i) left -= step(i, c) * step(i, c);
    const Index j = order[rank + c];
    if (c >= spare) errors[c - spare] = std::max(left, 0.0);
    if (c < spare && !(std::abs(left) <= std::pow(problem.cutoff() / 10, 2) * gram(j, j)))
      return false;
  }

  // Lᵀ [I N] has the inner products of all the columns.
  keep_only<double>(l, Part::lower);
  gemm<double>(step, Update::subtract, l.transposed(), combinations);
  const ScratchMatrix<double> rows(rank, d + k), top(d, d + k);
  for (Index i = 0; i < rank; ++i) {
    for (Index j = 0; j < d + k; ++j) rows(i, order[j]) = j < rank ? l(j, i) : -step(i, j - rank);
  }
  triangulate(z, rows, moments.levels, top);
  const ScratchMatrix<double> w(z.x.cols, k);
  const Index found = solve_shortest(problem, top, noise_norms(problem, z.summary), w);
  finish_deficient(problem, top, w, found, std::move(errors));
  return true;
}

}  // namespace gramian::ridge
