#include <numeric>

#include "bindings/samples.hpp"
#include "blas/copy.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"
#include "learn/elastic_net.hpp"
#include "learn/glm.hpp"
#include "learn/ridge.hpp"
#include "learn/sgd.hpp"

namespace gramian::bindings {
namespace {

using Doubles = Contiguous<double>;
using Indices = Contiguous<Index>;
constexpr double kLong = 1e9;  // an iterative fit may take long however small its data

LossSpec loss_spec(int kind, double epsilon) {
  require(kind >= 0 && kind <= int(LossKind::logistic), "Unknown loss.");
  return {LossKind(kind), epsilon};
}

const double* class_numbers(const SampleArrays& x, const Doubles& y, Index classes) {
  const double* const labels = x.targets(y);
  require(classes == 1 || std::all_of(labels, labels + x.rows,
                                      [&](double c) { return c >= 0 && c < double(classes); }),
          "A class number is out of range.");
  return labels;
}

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
  if (!diagnose)
    return py::make_tuple(name_of(progress.outcome), progress.method, progress.iterations(),
                          py::none());
  return py::make_tuple(
      name_of(progress.outcome), progress.method, progress.iterations(),
      py::make_tuple(found.rank, to_array(found.singular_values), to_array(found.triangle),
                     to_array(found.squared_residuals)));
}

Doubles triangle(py::handle x_object, py::handle weights, bool fit_intercept) {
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
      : x_(x, weights), folds_(folds) {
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
  Indices folds_;
  std::optional<ElasticNet> problem_;
};

std::span<double> writable(py::handle object, Index size) {
  const Operand array(object, 1);
  require(array && array.is_writeable() && array.batch_shape().empty() &&
              array.matrix().holds<double>() && array.matrix().is_one_run() &&
              array.matrix().rows == size,
          "The stored state of this model does not fit X and its classes.");
  return {array.matrix().as<double>().data, std::size_t(size)};
}

constexpr Index kClockSize = sizeof(SgdState::Clock) / sizeof(double);

// The summary of the columns, and then each run's clock and matrices.
Index sgd_state_size(Index runs, Index outputs, Index cols) {
  return 1 + 3 * cols + runs * (kClockSize + SgdState::kMatrices * outputs * (cols + 1));
}

void merge_summary(ColumnSummary& fresh, std::span<double> kept, Index p) {
  Vector ColumnSummary::* const fields[] = {&ColumnSummary::mean, &ColumnSummary::deviation,
                                            &ColumnSummary::presence};
  if (kept[0] > 0) {
    ColumnSummary old;
    old.weight = kept[0];
    for (Index f = 0; f < 3; ++f) (old.*fields[f]).assign(&kept[1 + f * p], &kept[1 + f * p] + p);
    fresh.merge(old);
  }
  kept[0] = fresh.weight;
  for (Index f = 0; f < 3; ++f) std::copy_n((fresh.*fields[f]).data(), p, &kept[1 + f * p]);
}

SgdOptions sgd_options(const py::dict& o) {
  const auto number = [&](const char* key) { return o[key].cast<double>(); };
  const auto integer = [&](const char* key) { return o[key].cast<Index>(); };
  require(integer("batch_size") > 0, "batch_size must be positive.");
  return {loss_spec(int(integer("loss")), number("epsilon")),
          {number("l1"), number("l2")},
          integer("fit_intercept") != 0,
          integer("shuffle") != 0,
          Schedule(integer("schedule")),
          number("eta0"),
          number("power_t"),
          StepRule(integer("rule")),
          number("momentum"),
          integer("batch_size"),
          integer("average_from"),
          integer("patience"),
          std::uint64_t(integer("seed"))};
}

// One-against-rest models are independent runs, a thread each.
py::list sgd(py::handle x_object, const py::list& ys, const py::list& run_weights,
             py::handle weights, const Indices& validation_rows, const py::dict& settings,
             py::handle state_object, py::handle coef, py::handle intercept, double tolerance,
             Index most_epochs, py::handle on_iteration) {
  const SampleArrays x(x_object, weights);
  const Coefficients model = writable_model(coef, intercept, x.cols);
  const Index runs = py::len(ys), p = x.cols, k = model.coef.rows / std::max<Index>(runs, 1);
  require(runs * k == model.coef.rows && Index(py::len(run_weights)) == runs,
          "Each run needs the same number of rows of coef.");
  require(x.is_sparse() || ((x.dense.holds<float>() || x.dense.holds<double>()) &&
                            (x.dense.col_stride == 1 || p == 1)),
          "SGD needs contiguous rows of floats.");
  const SgdOptions options = sgd_options(settings);
  const std::span<double> state = writable(state_object, sgd_state_size(runs, k, p));
  const std::span<const Index> validation = x.indices(validation_rows, x.rows);

  std::vector<Doubles> held;
  std::vector<Samples> samples(runs, x);
  std::vector<const double*> targets;
  std::vector<Progress> progress(runs, make_progress(tolerance, most_epochs, on_iteration));
  for (Index run = 0; run < runs; ++run) {
    targets.push_back(class_numbers(x, held.emplace_back(ys[run]), k));
    if (!run_weights[run].is_none())
      samples[run].weights = x.targets(held.emplace_back(run_weights[run]));
  }

  run_released(kLong, [&] {
    ColumnSummary columns(x);
    merge_summary(columns, state, p);
    std::vector<Index> train(x.rows);
    std::iota(train.begin(), train.end(), 0);
    for (const Index i : validation) train[i] = -1;
    std::erase(train, -1);
    require(!train.empty(), "The validation set leaves no rows to train on.");
    parallel_for(runs, on_iteration.is_none() ? 100.0 * double(x.entries()) : 0, [&](Index run) {
      double* const own = &state[sgd_state_size(run, k, p)];
      const auto matrix = [&](Index i) {
        return as_rows(own + kClockSize + i * k * (p + 1), k, p + 1);
      };
      const SgdState kept{matrix(0),
                          matrix(1),
                          matrix(2),
                          matrix(3),
                          matrix(4),
                          matrix(5),
                          *reinterpret_cast<SgdState::Clock*>(own)};
      const Coefficients part{model.coef.row_range(run * k, (run + 1) * k),
                              model.intercept + run * k};
      if (kept.clock.samples == 0) {
        copy(part.coef, kept.iterate.left(p));
        copy(column_view(part.intercept, k), kept.iterate.col(p));
      }
      run_sgd(samples[run], targets[run], columns, train, validation, options, kept, part,
              progress[run]);
    });
  });
  py::list reports;
  for (const Progress& each : progress) reports.append(describe(each));
  return reports;
}

}  // namespace

void bind_learn(py::module_& module) {
  module.def("predict", predict).def("fit_ridge", ridge).def("weighted_triangle", triangle);
  module.def("fit_glm", glm)
      .def("fit_ranking", ranking)
      .def("sgd", sgd)
      .def("sgd_state_size", sgd_state_size);
  py::class_<BoundElasticNet>(module, "ElasticNet", py::module_local())
      .def(py::init<py::handle, const Doubles&, py::handle, bool, const Indices&, Index>())
      .def("correlations", &BoundElasticNet::correlations)
      .def("solve", &BoundElasticNet::solve);
}

}  // namespace gramian::bindings
