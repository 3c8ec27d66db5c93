#include "learn/sgd.hpp"

#include <numeric>

#include "bindings/samples.hpp"
#include "blas/copy.hpp"
#include "core/thread_pool.hpp"

namespace gramian::bindings {
namespace {

std::span<double> writable_state(py::handle object, Index size) {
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
  const std::span<double> state = writable_state(state_object, sgd_state_size(runs, k, p));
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
    List<Index> train(x.rows);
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

void bind_sgd(py::module_& module) { module.def("sgd", sgd).def("sgd_state_size", sgd_state_size); }

}  // namespace gramian::bindings
