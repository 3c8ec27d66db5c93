#include <pybind11/stl.h>

#include "bindings/call.hpp"
#include "drivers/drivers.hpp"

namespace gramian::bindings {
namespace {

using drivers::Job;

// Runs driver(job, order) and returns its two results, followed by the order if there is one.
template <class Driver>
py::object run_qr(const Call& call, bool pivoting, const Output& first, const Output& second,
                  const Driver& driver) {
  if (!pivoting) {
    call.run([&](Job& job) { driver(job, nullptr); });
    return py::make_tuple(first.result(), second.result());
  }
  const Output order = call.output({call.a.first.cols}, Dtype::int32);
  call.run([&](Job& job) { driver(job, &order); });
  return py::make_tuple(first.result(), second.result(), order.result());
}

py::object qr(py::handle a, bool with_q, bool complete, bool pivoting, int options) {
  const Call call(a, options);
  if (!call) return py::none();
  const Index m = call.a.first.rows, n = call.a.first.cols, inner = complete ? m : std::min(m, n);
  const Output q = call.output({m, with_q ? inner : 0}), r = call.output({inner, n});
  return run_qr(call, pivoting, q, r,
                [&](Job& job, const Stack* order) { drivers::qr(job, call.a, q, r, order); });
}

py::object raw_qr(py::handle a, std::optional<Index> reach, bool pivoting, int options) {
  const Call call(a, options);
  if (!call) return py::none();
  const Index m = call.a.first.rows;
  const Output factors = call.like_a(), taus = call.output({std::min(m, call.a.first.cols)});
  return run_qr(call, pivoting, factors, taus, [&](Job& job, const Stack* order) {
    drivers::raw_qr(job, call.a, std::clamp<Index>(reach.value_or(m), 0, m), factors, taus, order);
  });
}

py::object apply_q(py::handle factors, py::handle tau, py::handle c, bool transposed, int options) {
  Call call(factors, c, options);
  Input taus;
  if (!call.add_column(tau, std::min(call.a.first.rows, call.a.first.cols), taus))
    return py::none();
  const Output product = call.like_b(call.a.first.rows);
  call.run([&](Job& job) {
    drivers::apply_q(job, call.a, taus, Transpose(transposed), call.b, product);
  });
  return product.result();
}

py::object lstsq(py::handle a, py::handle b, std::optional<double> rcond, int options,
                 py::handle on_trouble) {
  const Call call(a, b, options & ~kOverwrite);
  if (!call) return py::none();
  const Index m = call.a.first.rows, n = call.a.first.cols;
  const Output x = call.like_b(n), residuals = call.output({m > n ? call.b.first.cols : 0});
  const Output rank = call.output({}, Dtype::int32), values = call.output({std::min(m, n)});
  call.run(
      [&](Job& job) {
        drivers::least_squares(job, call.a, call.b, rcond, {x, residuals, rank, values});
      },
      on_trouble);
  return py::make_tuple(x.result(), residuals.result(), rank.result(), values.result());
}

}  // namespace

void bind_orthogonal(py::module_& module) {
  module.def("qr", qr).def("raw_qr", raw_qr).def("apply_q", apply_q).def("lstsq", lstsq);
}

}  // namespace gramian::bindings
