#include "bindings/call.hpp"
#include "drivers/drivers.hpp"
#include "factor/condition.hpp"

namespace gramian::bindings {
namespace {

using drivers::Job;

py::object solve(py::handle a, py::handle b, int structure, int options, py::handle on_trouble) {
  const Call call(a, b, options);
  if (!call.is_square()) return py::none();
  const Output x = call.like_b(call.a.first.rows);
  call.run([&](Job& job) { drivers::solve(job, call.a, Structure(structure), call.b, x); },
           on_trouble);
  return x.result();
}

py::object inv(py::handle a, int structure, int options, py::handle on_trouble) {
  const Call call(a, options);
  if (!call.is_square()) return py::none();
  const Output inverse = call.like_a();
  call.run([&](Job& job) { drivers::invert(job, call.a, Structure(structure), inverse); },
           on_trouble);
  return inverse.result();
}

// Computed in its own precision, a float32 determinant is returned as float64, for the range.
py::object det(py::handle a, int options) {
  const Call call(a, options);
  if (!call.is_square()) return py::none();
  const Output value = options & kOwnPrecision ? call.output({}, Dtype::float64) : call.output({});
  call.run([&](Job& job) { drivers::determinant(job, call.a, value); });
  return value.result();
}

py::object slogdet(py::handle a, int options) {
  const Call call(a, options);
  if (!call.is_square()) return py::none();
  const Output sign = call.output({}), logarithm = call.output({});
  call.run([&](Job& job) { drivers::log_determinant(job, call.a, sign, logarithm); });
  return py::make_tuple(sign.result(), logarithm.result());
}

py::object solve_with_report(py::handle a, py::handle b, int options, py::handle on_trouble) {
  const Call call(a, b, options & ~kOverwrite);
  if (!call.is_square()) return py::none();
  const Output x = call.like_b(call.a.first.rows), report = call.output({4}, Dtype::float64);
  call.run([&](Job& job) { drivers::solve_with_report(job, call.a, call.b, x, report); },
           on_trouble);
  return py::make_tuple(x.result(), report.result());
}

py::object transposed_product(py::handle a, py::handle b, int options) {
  const Call call(a, b, options & ~kOverwrite);
  if (!call) return py::none();
  const Output product = call.like_b(call.a.first.cols);
  call.run([&](Job& job) { drivers::multiply(job, call.a.transposed(), call.b, product); });
  return product.result();
}

double estimate_operator_norm(Index n, const py::function& apply) {
  if (n <= 0) return 0;
  return estimate_norm<double>(n, [&](Matrix<double> x, Transpose transpose) {
    using Vector = py::array_t<double, py::array::c_style | py::array::forcecast>;
    const Vector image = apply(Vector(n, x.data), transpose == Transpose::yes);
    if (image.size() != n) throw py::value_error("the operator must keep a vector's length");
    std::copy_n(image.data(), n, x.data);
  });
}

}  // namespace

void bind_square(py::module_& module) {
  module.def("solve", solve).def("inv", inv).def("det", det).def("slogdet", slogdet);
  module.def("solve_with_report", solve_with_report).def("transposed_product", transposed_product);
  module.def("estimate_norm", estimate_operator_norm);
}

}  // namespace gramian::bindings
