#include "bindings/samples.hpp"
#include "learn/logdet_projections.hpp"

namespace gramian::bindings {
namespace {

py::tuple project(const Doubles& differences, const Doubles& bounds, double gamma, double tolerance,
                  Index most_sweeps, py::handle on_iteration) {
  require(differences.ndim() == 2 && differences.shape(0) == bounds.size(),
          "Each pair needs a difference and a bound.");
  const Index count = differences.shape(0), d = differences.shape(1);
  Doubles metric({d, d}), multipliers(count);
  const Matrix<double> a = as_rows(metric.mutable_data(), d, d);
  const std::span<double> lambda(multipliers.mutable_data(), count);
  Progress progress = make_progress(tolerance, most_sweeps, on_iteration);
  run_released(kLong, [&] {
    project_onto_bounds(as_rows(differences.data(), count, d), Values(bounds.data(), count), gamma,
                        a, lambda, progress);
  });
  return py::make_tuple(metric, multipliers, describe(progress));
}

}  // namespace

void bind_metric(py::module_& module) { module.def("project_onto_bounds", project); }

}  // namespace gramian::bindings
