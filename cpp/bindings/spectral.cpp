#include <pybind11/stl.h>

#include <cmath>

#include "bindings/call.hpp"
#include "blas/norm.hpp"
#include "core/vector.hpp"
#include "drivers/drivers.hpp"

namespace gramian::bindings {
namespace {

using drivers::Job;

// `subset` is a range [first, end) of the eigenvalues, in rising order.
py::object eigh(py::handle a, bool lower, bool with_vectors,
                std::optional<std::pair<Index, Index>> subset, int options, py::handle on_trouble) {
  const Call call(a, options);
  if (!call.is_square()) return py::none();
  const Index n = call.a.first.rows;
  const Range range = subset ? Range{subset->first, subset->second} : Range{0, n};
  if (range.begin < 0 || range.end < range.begin || range.end > n)
    throw std::invalid_argument("The subset of eigenvalues is out of range.");
  const Output values = call.output({range.size()}),
               vectors = call.output({n, with_vectors ? range.size() : 0});
  call.run(
      [&](Job& job) {
        drivers::eigh(job, call.a, lower ? Part::lower : Part::upper, range.begin, values, vectors);
      },
      on_trouble);
  if (!with_vectors) return values.result();
  return py::make_tuple(values.result(), vectors.result());
}

py::object svd(py::handle a, bool with_vectors, bool full, int options, py::handle on_trouble) {
  const Call call(a, options);
  if (!call) return py::none();
  const Index m = call.a.first.rows, n = call.a.first.cols, k = std::min(m, n);
  const Output u = call.output({with_vectors ? m : 0, !with_vectors ? 0
                                                      : full        ? m
                                                                    : k}),
               values = call.output({k});
  const Output vt = call.output({!with_vectors ? 0 : full ? n : k, with_vectors ? n : 0});
  call.run([&](Job& job) { drivers::svd(job, call.a, u, values, vt); }, on_trouble);
  if (!with_vectors) return values.result();
  return py::make_tuple(u.result(), values.result(), vt.result());
}

// Of a vector of floats. Declines if the squares leave the range in which their sum is accurate.
py::object length(py::handle x_object) {
  const Operand x(x_object, 1);
  if (!x || !x.batch_shape().empty()) return py::none();
  const AnyMatrix column = x.matrix();
  if (!column.holds<float>() && !column.holds<double>()) return py::none();
  double squares = 0;
  run_released(double(column.rows) / 32, [&] { squares = sum_of_squares(column); });
  if (!(squares > kSafeMin<double> && squares <= kLargest<double>)) return py::none();
  const Output result(Batch{}, {}, column.dtype);
  result.first.write([&]<Real T>(Matrix<T> out) { *out.data = T(std::sqrt(squares)); });
  return result.result();
}

}  // namespace

void bind_spectral(py::module_& module) {
  module.def("eigh", eigh).def("svd", svd).def("length", length);
}

}  // namespace gramian::bindings
