#include "bindings/similarity.hpp"

#include "blas/copy.hpp"
#include "similarity/columns.hpp"
#include "similarity/conversion.hpp"
#include "similarity/matrix.hpp"
#include "similarity/system.hpp"

namespace gramian::bindings {
namespace {

Dtype precision(bool single) { return single ? Dtype::float32 : Dtype::float64; }

// In the unit of `run_released`.
double effort(const Samples& x, const Samples& y) {
  return double(x.rows + 8) * double(y.rows + y.entries() / 16);
}

void require_same_columns(const Samples& x, const Samples& y) {
  require(x.cols == y.cols, "X and Y must have the same number of columns.");
}

py::object matrix(py::handle spec, py::handle x_object, py::handle y_object, bool single) {
  const Kernel kernel = kernel_from(spec);
  const SampleArrays x(x_object, py::none());
  if (y_object.is_none()) {
    const Output out({}, {x.rows, x.rows}, precision(single));
    run_released(effort(x, x), [&] { kernel_matrix(kernel, x, nullptr, out.first); });
    return out.result();
  }
  const SampleArrays y(y_object, py::none());
  require_same_columns(x, y);
  const Output out({}, {x.rows, y.rows}, precision(single));
  run_released(effort(x, y), [&] { kernel_matrix(kernel, x, &y, out.first); });
  return out.result();
}

py::object apply(py::handle spec, py::handle x_object, py::handle y_object, const Doubles& coef,
                 bool single) {
  const Kernel kernel = kernel_from(spec);
  const SampleArrays x(x_object, py::none()), y(y_object, py::none());
  require_same_columns(x, y);
  require(coef.ndim() == 2 && coef.shape(0) == y.rows,
          "The coefficients must have a row for each sample that the model keeps.");
  const ConstMatrix<double> weights = as_rows(coef.data(), y.rows, coef.shape(1));
  const Output out({}, {x.rows, weights.cols}, precision(single));
  run_released(effort(x, y), [&] { kernel_product(kernel, x, y, weights, out.first); });
  return out.result();
}

Doubles diagonal(py::handle spec, py::handle x_object) {
  const Kernel kernel = kernel_from(spec);
  const SampleArrays x(x_object, py::none());
  Doubles values(x.rows);
  double* const out = values.mutable_data();
  run_released(double(x.entries()), [&] { kernel_diagonal(kernel, x, out); });
  return values;
}

bool finite(py::handle x_object) {
  const SampleArrays x(x_object, py::none());
  bool found = false;
  run_released(double(x.entries()), [&] {
    found = is_finite(x.is_sparse() ? as_rows(x.values, 1, x.entries()) : x.dense);
  });
  return found;
}

py::object solve_system(Doubles k, const Doubles& ridge, const Doubles& y) {
  const Index n = ridge.size();
  require(n > 0 && k.ndim() == 2 && k.shape(0) == n && k.shape(1) == n && y.ndim() == 2 &&
              y.shape(0) == n,
          "The kernel matrix, the penalties and the targets do not fit each other.");
  Doubles coef({n, y.shape(1)});
  const Matrix<double> a = as_rows(k.mutable_data(), n, n),
                       b = as_rows(coef.mutable_data(), n, y.shape(1));
  copy(as_rows(y.data(), n, b.cols), b);
  const Values penalties(ridge.data(), n);
  bool is_sound = false;
  run_released(double(a.size()), [&] { is_sound = solve_kernel_system(a, penalties, b); });
  return is_sound ? py::object(coef) : py::none();
}

Doubles converted(int conversion, py::handle a_object) {
  const SampleArrays a(a_object, py::none());
  require(conversion >= 0 && conversion <= int(Conversion::from_distances), "Unknown conversion.");
  require(!a.is_sparse() && a.rows == a.cols, "The matrix must be dense and square.");
  Doubles result({a.rows, a.rows});
  const Matrix<double> out = as_rows(result.mutable_data(), a.rows, a.rows);
  run_released(double(out.size()), [&] { convert(Conversion(conversion), a.dense, out); });
  return result;
}

}  // namespace

Kernel kernel_from(py::handle spec) {
  const auto [kind, gamma, coef0, degree] = spec.cast<std::tuple<int, double, double, double>>();
  require(kind >= 0 && kind <= int(KernelKind::manhattan), "Unknown kernel.");
  require(gamma >= 0 && std::isfinite(gamma), "gamma must be finite and not negative.");
  require(std::isfinite(coef0) && std::isfinite(degree), "coef0 and degree must be finite.");
  return {KernelKind(kind), gamma, coef0, degree};
}

void bind_similarity(py::module_& module) {
  module.def("kernel_matrix", matrix).def("kernel_apply", apply).def("kernel_diagonal", diagonal);
  module.def("solve_kernel_system", solve_system).def("convert_similarities", converted);
  module.def("has_finite_entries", finite);
}

}  // namespace gramian::bindings
