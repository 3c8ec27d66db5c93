#include "bindings/samples.hpp"
#include "blas/copy.hpp"
#include "core/workspace.hpp"
#include "learn/elastic_net.hpp"
#include "learn/glm.hpp"
#include "learn/ridge.hpp"

namespace gramian::bindings {
namespace {

// Declines all but a model that fits X, so that Python can say what is wrong.
py::object predict(py::handle x_object, py::handle coef_object, const Doubles& intercept) {
  const bool is_sparse = PyTuple_Check(x_object.ptr());
  const Operand plain(x_object, 2), matrix(coef_object, 2),
      coef = matrix ? matrix : Operand(coef_object, 1);
  if (!coef || !coef.batch_shape().empty() ||
      (!is_sparse && (!plain || !plain.batch_shape().empty() || plain.matrix().size() == 0)))
    return py::none();
  const SampleArrays x(x_object, py::none());
  const AnyMatrix stored = matrix ? coef.matrix() : coef.matrix().transposed();
  if (stored.cols != x.cols || stored.rows == 0 ||
      (intercept.size() != stored.rows && intercept.size() != 1))
    return py::none();

  const Output scores = matrix ? Output({}, {x.rows, stored.rows}, Dtype::float64)
                               : Output({}, {x.rows}, Dtype::float64);
  run_released(double(x.entries()) * double(stored.rows) / 8, [&] {
    const Scratch<double> levels(stored.rows, *intercept.data());
    if (intercept.size() > 1) std::copy_n(intercept.data(), stored.rows, levels.data());
    const ScratchMatrix<double> converted(stored.holds<double>() ? 0 : stored.rows, stored.cols);
    if (!stored.holds<double>()) copy<double>(stored, converted);
    x.predict(stored.holds<double>() ? stored.as<double>() : converted.view(), levels.data(),
              scores.first.as<double>());
    // Even a zero coefficient passes NaN and infinity on to the score.
    if (is_finite(scores.first)) return;
    require(x.is_sparse() ? is_finite(as_rows(x.values, 1, x.entries())) : is_finite(x.dense),
            "Input X contains NaN or infinity.");
  });
  return scores.result();
}

py::tuple ridge(py::handle x_object, const Doubles& y, py::handle weights, bool fit_intercept,
                double alpha, py::handle coef, py::handle intercept, double tolerance,
                Index most_iterations, bool diagnose) {
  const SampleArrays x(x_object, weights);
  const Coefficients model = writable_model(coef, intercept, x.cols);
  const ConstMatrix<double> targets = as_rows(x.targets(y), x.rows, y.size() / x.rows);
  require(targets.cols == model.coef.rows && alpha >= 0,
          "y must have a column for each row of coef.");
  Progress progress = make_progress(tolerance, most_iterations, py::none());
  Diagnosis found;
  run_released(double(x.rows) * double(x.cols), [&] {
    fit_ridge(x, targets, fit_intercept, alpha, model, progress,
              diagnose && alpha == 0 ? &found : nullptr);
  });
  if (!is_finite(model.coef)) progress.outcome = Outcome::diverged;
  if (!diagnose) return py::make_tuple(describe(progress), py::none());
  return py::make_tuple(
      describe(progress),
      py::make_tuple(found.rank, to_array(found.singular_values), to_array(found.triangle),
                     to_array(found.squared_residuals)));
}

Doubles weighted_triangle(py::handle x_object, py::handle weights, bool fit_intercept) {
  const SampleArrays x(x_object, weights);
  Vector r;
  run_released(kLong, [&] { r = weighted_triangle(x, fit_intercept); });
  return to_array(r);
}

py::tuple glm(py::handle x_object, const Doubles& y, py::handle weights, bool fit_intercept,
              int loss, double epsilon, double l1, double l2, py::handle coef, py::handle intercept,
              double tolerance, Index most_iterations, py::handle on_iteration) {
  const SampleArrays x(x_object, weights);
  const Coefficients model = writable_model(coef, intercept, x.cols);
  const double* const targets = class_numbers(x, y, model.coef.rows);
  require(model.coef.rows == 1 || !is_regression(LossKind(loss)),
          "A regression has one row of coef.");
  Progress progress = make_progress(tolerance, most_iterations, on_iteration);
  run_released(kLong, [&] {
    fit_glm(x, targets, fit_intercept, loss_spec(loss, epsilon), {l1, l2}, model, progress);
  });
  return describe(progress);
}

py::tuple ranking(py::handle x_object, const Indices& levels, const Indices& queries, double l2,
                  py::handle coef, py::handle intercept, double tolerance, Index most_iterations,
                  py::handle on_iteration) {
  const SampleArrays x(x_object, py::none());
  const Coefficients model = writable_model(coef, intercept, x.cols);
  require(levels.size() == x.rows && queries.size() == x.rows && model.coef.rows == 1,
          "Levels and queries must have an entry for each row of X.");
  Progress progress = make_progress(tolerance, most_iterations, on_iteration);
  const auto ranks = x.indices(levels, x.rows), groups = x.indices(queries, x.rows);
  run_released(kLong, [&] { fit_ranking(x, ranks, groups, l2, model, progress); });
  return describe(progress);
}

class BoundElasticNet {
 public:
  BoundElasticNet(py::handle x, const Doubles& y, py::handle weights, bool fit_intercept,
                  const Indices& folds, Index solves)
      : x_(x, weights), y_(y), folds_(folds) {
    require(y.size() == x_.rows && (folds.size() == 0 || folds.size() == x_.rows),
            "y and the folds must have an entry for each row of X.");
    const double* const targets = x_.targets(y);
    const auto numbers = x_.indices(folds_, x_.rows);
    run_released(double(x_.entries()),
                 [&] { problem_.emplace(x_, targets, fit_intercept, numbers, solves); });
  }

  Doubles correlations() const { return to_array(problem_->correlations()); }

  py::tuple solve(const Doubles& l1, const Doubles& l2, bool positive, Index held_out,
                  py::handle coef, py::handle intercept, double tolerance, Index most_iterations,
                  py::handle on_iteration) const {
    const Coefficients models = writable_model(coef, intercept, x_.cols);
    require(l1.size() == models.coef.rows && l2.size() == l1.size() &&
                held_out < problem_->fold_count(),
            "Each penalty needs a row of coef.");
    std::vector<PenaltySpec> penalties;
    for (Index k = 0; k < l1.size(); ++k)
      penalties.push_back({l1.data()[k], l2.data()[k], positive});
    Progress progress = make_progress(tolerance, most_iterations, on_iteration);
    std::vector<ElasticNet::Fit> fits;
    run_released(kLong, [&] { fits = problem_->solve(penalties, held_out, models, progress); });
    Vector table;
    for (const ElasticNet::Fit& fit : fits) {
      table.insert(table.end(), {fit.gap, double(fit.sweeps), fit.held_out_error});
      if (fit.outcome != Outcome::converged) progress.outcome = fit.outcome;
    }
    return py::make_tuple(describe(progress),
                          to_array(table).reshape({std::ssize(fits), py::ssize_t{3}}));
  }

 private:
  SampleArrays x_;
  Doubles y_;
  Indices folds_;
  std::optional<ElasticNet> problem_;
};

}  // namespace

void bind_learn(py::module_& module) {
  module.def("predict", predict)
      .def("fit_ridge", ridge)
      .def("weighted_triangle", weighted_triangle);
  module.def("fit_glm", glm).def("fit_ranking", ranking);
  py::class_<BoundElasticNet>(module, "ElasticNet", py::module_local())
      .def(py::init<py::handle, const Doubles&, py::handle, bool, const Indices&, Index>())
      .def("correlations", &BoundElasticNet::correlations)
      .def("solve", &BoundElasticNet::solve);
}

}  // namespace gramian::bindings
