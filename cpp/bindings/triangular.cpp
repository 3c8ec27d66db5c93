#include "bindings/call.hpp"
#include "drivers/drivers.hpp"

namespace gramian::bindings {
namespace {

using drivers::Job;

Part triangle(bool lower) { return lower ? Part::lower : Part::upper; }

py::object lu_factor(py::handle a, int options, py::handle on_trouble) {
  const Call call(a, options);
  if (!call) return py::none();
  const Output factors = call.like_a();
  const Output swaps =
      call.output({std::min(factors.first.rows, factors.first.cols)}, Dtype::int32);
  call.run([&](Job& job) { drivers::factor_lu(job, call.a, factors, swaps); }, on_trouble);
  return py::make_tuple(factors.result(), swaps.result());
}

py::object lu(py::handle a, int options) {
  const Call call(a, options);
  if (!call) return py::none();
  const Index m = call.a.first.rows, n = call.a.first.cols, k = std::min(m, n);
  const Output order = call.output({m}, Dtype::int32), l = call.output({m, k}),
               u = call.output({k, n});
  call.run([&](Job& job) { drivers::split_lu(job, call.a, order, l, u); });
  return py::make_tuple(order.result(), l.result(), u.result());
}

py::object checked_lu(py::handle a, int options, py::handle on_trouble) {
  const Call call(a, options & ~kOverwrite);
  if (!call.is_square()) return py::none();
  const Output factors = call.like_a(), swaps = call.output({factors.first.rows}, Dtype::int32);
  const Output report = call.output({3}, Dtype::float64);
  call.run([&](Job& job) { drivers::factor_checked_lu(job, call.a, factors, swaps, report); },
           on_trouble);
  return py::make_tuple(factors.result(), swaps.result(), report.result());
}

py::object cholesky(py::handle a, bool lower, int options, py::handle on_trouble) {
  const Call call(a, options);
  if (!call.is_square()) return py::none();
  const Output factor = call.like_a();
  call.run([&](Job& job) { drivers::cholesky(job, call.a, triangle(lower), factor); }, on_trouble);
  return factor.result();
}

py::object pivoted_cholesky(py::handle a, double tolerance, int options) {
  const Call call(a, options & ~kOverwrite);
  if (!call.is_square()) return py::none();
  const Output factor = call.like_a(), order = call.output({factor.first.rows}, Dtype::int32);
  const Output rank = call.output({}, Dtype::int32);
  call.run(
      [&](Job& job) { drivers::pivoted_cholesky(job, call.a, tolerance, factor, order, rank); });
  return py::make_tuple(factor.result(), order.result(), rank.result());
}

// It passes no checkpoint once it has begun to write, so Ctrl-C never leaves half an update.
py::object update_cholesky(py::handle u_object, py::handle v_object, bool subtract) {
  const Operand u(u_object, 2), v = right_hand_side(v_object);
  if (!u || !v || !u.is_writeable() || !u.batch_shape().empty() || !v.batch_shape().empty())
    return py::none();
  const AnyMatrix factor = u.matrix();
  if (factor.rows != factor.cols || factor.rows != v.matrix().rows ||
      (factor.col_stride != 1 && factor.cols > 1) ||
      !(factor.holds<double>() || factor.holds<float>())) {
    return py::none();
  }
  Index done = 0;
  run_without_gil([&] { done = drivers::update_cholesky(factor, v.matrix(), subtract); });
  return py::int_(done);
}

py::object lu_solve(py::handle lu, py::handle piv, py::handle b, bool transposed, int options) {
  Call call(lu, b, options | kTrustA);  // as SciPy does
  Input swaps;
  if (!call.is_square() || !call.add_column(piv, call.a.first.rows, swaps)) return py::none();
  const Output x = call.like_b(call.a.first.rows);
  call.run(
      [&](Job& job) { drivers::solve_lu(job, call.a, swaps, Transpose(transposed), call.b, x); });
  return x.result();
}

py::object cho_solve(py::handle c, py::handle b, bool lower, int options) {
  const Call call(c, b, options);
  if (!call.is_square()) return py::none();
  const Output x = call.like_b(call.a.first.rows);
  call.run([&](Job& job) { drivers::solve_cholesky(job, call.a, triangle(lower), call.b, x); });
  return x.result();
}

py::object solve_triangular(py::handle a, py::handle b, bool lower, bool unit_diagonal, int options,
                            py::handle on_trouble) {
  const Call call(a, b, options);
  if (!call.is_square()) return py::none();
  const Output x = call.like_b(call.a.first.rows);
  const Diagonal diagonal = unit_diagonal ? Diagonal::ones : Diagonal::stored;
  call.run(
      [&](Job& job) {
        drivers::solve_triangular(job, call.a, triangle(lower), diagonal, call.b, x);
      },
      on_trouble);
  return x.result();
}

}  // namespace

void bind_triangular(py::module_& module) {
  module.def("lu_factor", lu_factor)
      .def("lu", lu)
      .def("checked_lu", checked_lu)
      .def("lu_solve", lu_solve);
  module.def("cholesky", cholesky)
      .def("pivoted_cholesky", pivoted_cholesky)
      .def("update_cholesky", update_cholesky);
  module.def("cho_solve", cho_solve).def("solve_triangular", solve_triangular);
}

}  // namespace gramian::bindings
