#include <pybind11/stl.h>

#include "bindings/call.hpp"
#include "drivers/drivers.hpp"

namespace gramian::bindings {
namespace {

using drivers::Job;

// `complete` makes Q square and R as tall as A. Without `with_q`, Q has no columns.
py::object qr(py::handle a_object, bool with_q, bool complete) {
  const Operand a(a_object, 2);
  if (!a) return py::none();
  const Batch batch(a);
  const Input matrices(a, batch);
  const Index m = a.matrix().rows, n = a.matrix().cols, inner = complete ? m : std::min(m, n);
  const Output q(batch, {m, with_q ? inner : 0}, result_dtype(a)),
      r(batch, {inner, n}, result_dtype(a));
  run(batch, matrices, q.first.cols, Dtype::float64, {},
      [&](Job& job) { drivers::qr(job, matrices, q, r); });
  return py::make_tuple(q.result(), r.result());
}

py::object raw_qr(py::handle a_object) {
  const Operand a(a_object, 2);
  if (!a) return py::none();
  const Batch batch(a);
  const Input matrices(a, batch);
  const Index m = a.matrix().rows, n = a.matrix().cols;
  const Output factors(batch, {m, n}, result_dtype(a)),
      taus(batch, {std::min(m, n)}, result_dtype(a));
  run(batch, matrices, 0, Dtype::float64, {},
      [&](Job& job) { drivers::raw_qr(job, matrices, factors, taus); });
  return py::make_tuple(factors.result(), taus.result());
}

py::object lstsq(py::handle a_object, py::handle b_object, std::optional<double> rcond,
                 py::handle on_trouble) {
  const Operand a(a_object, 2), b = right_hand_side(b_object);
  if (!a || !b || b.matrix().rows != a.matrix().rows) return py::none();
  Batch batch(a);
  if (!batch.include(b)) return py::none();
  const Input matrices(a, batch), sides(b, batch);
  const Index m = a.matrix().rows, n = a.matrix().cols, k = b.matrix().cols;
  const Dtype dtype = result_dtype(a, b);
  const Output x = output_like(batch, b, n, dtype), residuals(batch, {m > n ? k : 0}, dtype);
  const Output rank(batch, {}, Dtype::int32), values(batch, {std::min(m, n)}, dtype);
  run(batch, matrices, k, Dtype::float64, on_trouble, [&](Job& job) {
    drivers::least_squares(job, matrices, sides, rcond, {x, residuals, rank, values});
  });
  return py::make_tuple(x.result(), residuals.result(), rank.result(), values.result());
}

}  // namespace

void bind_orthogonal(py::module_& module) {
  module.def("qr", qr).def("raw_qr", raw_qr).def("lstsq", lstsq);
}

}  // namespace gramian::bindings
