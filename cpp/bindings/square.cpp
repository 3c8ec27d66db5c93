// Each function returns None unless its arrays are clean and their shapes agree. Python then
// converts them or says what is wrong.
#include "bindings/call.hpp"
#include "drivers/drivers.hpp"

namespace gramian::bindings {
namespace {

using drivers::Job;

py::object solve(py::handle a_object, py::handle b_object, py::handle on_trouble) {
  const Operand a(a_object, 2), b = right_hand_side(b_object);
  if (!a || !b || !a.is_square() || b.matrix().rows != a.matrix().rows) return py::none();
  Batch batch(a);
  if (!batch.include(b)) return py::none();
  const Input matrices(a, batch), sides(b, batch);
  const Output x = output_like(batch, b, b.matrix().rows, result_dtype(a, b));
  run(batch, matrices, b.matrix().cols, Dtype::float64, on_trouble,
      [&](Job& job) { drivers::solve(job, matrices, sides, x); });
  return x.result();
}

py::object inv(py::handle a_object, py::handle on_trouble) {
  const Operand a(a_object, 2);
  if (!a || !a.is_square()) return py::none();
  const Batch batch(a);
  const Input matrices(a, batch);
  const Output inverse = output_like(batch, a, a.matrix().rows, result_dtype(a));
  run(batch, matrices, 0, Dtype::float64, on_trouble,
      [&](Job& job) { drivers::invert(job, matrices, inverse); });
  return inverse.result();
}

py::object det(py::handle a_object) {
  const Operand a(a_object, 2);
  if (!a || !a.is_square()) return py::none();
  const Batch batch(a);
  const Input matrices(a, batch);
  const Output value(batch, {}, result_dtype(a));
  run(batch, matrices, 0, Dtype::float64, {},
      [&](Job& job) { drivers::determinant(job, matrices, value); });
  return value.result();
}

py::object slogdet(py::handle a_object) {
  const Operand a(a_object, 2);
  if (!a || !a.is_square()) return py::none();
  const Batch batch(a);
  const Input matrices(a, batch);
  const Output sign(batch, {}, result_dtype(a)), logarithm(batch, {}, result_dtype(a));
  run(batch, matrices, 0, Dtype::float64, {},
      [&](Job& job) { drivers::log_determinant(job, matrices, sign, logarithm); });
  return py::make_tuple(sign.result(), logarithm.result());
}

py::object cholesky(py::handle a_object, bool upper, py::handle on_trouble) {
  const Operand a(a_object, 2);
  if (!a || !a.is_square()) return py::none();
  const Batch batch(a);
  const Input matrices(a, batch);
  const Output factor = output_like(batch, a, a.matrix().rows, result_dtype(a));
  run(batch, matrices, 0, Dtype::float64, on_trouble, [&](Job& job) {
    drivers::cholesky(job, matrices, upper ? Part::upper : Part::lower, factor);
  });
  return factor.result();
}

}  // namespace

void bind_square(py::module_& module) {
  module.def("solve", solve).def("inv", inv).def("det", det).def("slogdet", slogdet);
  module.def("cholesky", cholesky);
}

}  // namespace gramian::bindings
