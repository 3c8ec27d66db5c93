#include "learn/ridge_problem.hpp"

namespace gramian {

using namespace ridge;

void fit_ridge(const Samples& x, ConstMatrix<double> y, bool intercept, double alpha,
               Coefficients model, Progress& progress, Diagnosis* diagnosis) {
  constexpr Index kFewEntries = 2048;  // here QR is as quick, and its last digits come free
  const Problem problem{x, y, intercept, alpha, model, diagnosis};
  const Design z(x, intercept, 1);
  const bool is_tall = x.rows >= z.cols;
  // Without a penalty LSQR needs far more steps, so direct methods pay for longer.
  const double direct_time = is_tall ? z.gram_time() + std::pow(double(z.cols), 3) / 250
                                     : double(x.rows) * double(x.cols) * (1 + double(x.rows) / 100);
  if (x.is_sparse() &&
      direct_time > (alpha > 0 ? 100 : 600) * z.pass_time(1) * double(y.cols) + 1e6) {
    progress.method = "lsqr";
    return solve_by_lsqr(problem, z, progress);
  }
  if (!is_tall) return void(progress.method = solve_wide(problem, z.summary));
  if (alpha > 0 || x.rows * x.cols > kFewEntries) {
    const Moments moments(problem, z);
    progress.method = "cholesky";
    if (try_cholesky(problem, z, moments)) return;
    progress.method = "pivoted-cholesky";
    if (alpha == 0 && try_dependent_columns(problem, z, moments)) return;
  }
  progress.method = "qr";
  solve_by_qr(problem, z.summary);
}

Vector weighted_triangle(const Samples& x, bool intercept) {
  const Index d = x.cols + intercept;
  Vector triangle(d * d);
  const auto load = [&](Index first, Matrix<double> block) {
    load_weighted(x, intercept, first, block);
  };
  reduce_rows<double>({x.rows, d, load}, AnyMatrix(Matrix<double>{nullptr, x.rows, 0}),
                      as_rows(triangle.data(), std::min(d, x.rows), d), nullptr);
  return triangle;
}

}  // namespace gramian
