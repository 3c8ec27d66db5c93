#include "bindings/samples.hpp"
#include "fitting/linear_model.hpp"

namespace gramian::bindings {
namespace {

using fitting::LinearModel;

Values values_of(const Doubles& x) { return Values(x.data(), x.size()); }

// In C or Fortran order, as it lies.
Matrix<const double> view_of(const py::array_t<double>& a) {
  require(a.ndim() == 2 && a.size() > 0 && (a.flags() & (py::array::c_style | py::array::f_style)),
          "The Jacobian must be a contiguous matrix.");
  return a.flags() & py::array::c_style ? as_rows(a.data(), a.shape(0), a.shape(1))
                                        : as_rows(a.data(), a.shape(1), a.shape(0)).transposed();
}

std::unique_ptr<LinearModel> linearize(const py::array_t<double>& jacobian,
                                       const Doubles& residuals, double unit) {
  const Matrix<const double> j = view_of(jacobian);
  require(residuals.size() == j.rows, "Each row of the Jacobian needs a residual.");
  std::unique_ptr<LinearModel> model;
  run_released(double(j.size()), [&] {
    model = std::make_unique<LinearModel>(j, column_view(residuals.data(), j.rows), unit);
  });
  return model;
}

py::tuple step(LinearModel& model, const Doubles& scale, double radius, double damping,
               const Doubles& lower, const Doubles& upper) {
  const Index n = model.size();
  require(scale.size() == n && lower.size() == upper.size() && (!lower.size() || lower.size() == n),
          "Each variable needs a scale, and two limits or none.");
  Doubles p(n);
  Indices sides(n);
  fitting::Step found;
  run_released(double(n) * double(n), [&] {
    found = model.step(values_of(scale), radius, damping, values_of(lower), values_of(upper),
                       p.mutable_data(), sides.mutable_data());
  });
  return py::make_tuple(p, sides, found.damping, found.length, found.gain, found.slope);
}

py::tuple correct(const LinearModel& model, const py::array_t<double>& jacobian,
                  const Doubles& excess) {
  const Matrix<const double> j = view_of(jacobian);
  require(j.cols == model.size() && j.rows == excess.size(), "The shapes are not the model's.");
  Doubles change(j.cols);
  const double length = model.correct(j, values_of(excess), change.mutable_data());
  return py::make_tuple(change, length);
}

}  // namespace

void bind_fitting(py::module_& module) {
  py::class_<LinearModel>(module, "LinearModel", py::module_local())
      .def(py::init(&linearize))
      .def("norms", [](const LinearModel& model) { return to_array(model.norms()); })
      .def("cosines", [](const LinearModel& model) { return to_array(model.cosines()); })
      .def("step", step)
      .def("correct", correct);
}

}  // namespace gramian::bindings
