#include "bindings/samples.hpp"
#include "blas/copy.hpp"
#include "learn/leave_one_out.hpp"
#include "learn/reflected_scatter.hpp"

namespace gramian::bindings {
namespace {

ConstMatrix<double> with_rows(const Doubles& a, Index rows) {
  require(a.ndim() == 2 && a.shape(0) == rows, "A matrix does not fit X.");
  return as_rows(a.data(), rows, a.shape(1));
}

Matrix<double> writable(Doubles& a) { return as_rows(a.mutable_data(), a.shape(0), a.shape(1)); }

Centred centred(const Samples& x, const Doubles& shifts, bool by_rows) {
  require(shifts.size() == (by_rows ? x.rows : x.cols), "The means do not fit X.");
  return {x, shifts.data(), by_rows};
}

ConstMatrix<double> targets_of(const SampleArrays& x, const Doubles& y) {
  if (y.size() == 0) return {nullptr, x.rows, 0};
  return as_rows(x.targets(y), x.rows, y.size() / x.rows);
}

py::tuple moments(py::handle x_object, py::handle weights) {
  const SampleArrays x(x_object, weights);
  ColumnSummary summary;
  run_released(double(x.entries()), [&] { summary = ColumnSummary(x); });
  require_squarable(std::ranges::max(summary.deviation), true);
  return py::make_tuple(to_array(summary.mean), to_array(summary.deviation));
}

py::tuple scatter(py::handle x_object, const Doubles& y, py::handle weights, bool centre) {
  const SampleArrays x(x_object, weights);
  const ConstMatrix<double> targets = targets_of(x, y);
  Doubles gram({x.cols, x.cols}), cross({targets.cols, x.cols}), means(x.cols), floors(x.cols);
  const Scatter out{writable(gram), writable(cross), means.mutable_data(), floors.mutable_data()};
  run_released(double(x.rows) * double(x.cols), [&] { find_scatter(x, targets, centre, out); });
  return py::make_tuple(gram, cross, means, floors);
}

py::tuple reflected_scatter(py::handle x_object, const Doubles& shifts, const Doubles& mirror,
                            double rounding) {
  const SampleArrays x(x_object, py::none());
  const Centred z = centred(x, shifts, false);
  const ConstMatrix<double> y = with_rows(mirror, x.cols);
  require(!x.is_sparse() && y.cols > 0 && y.cols < x.cols, "The mirror does not fit X.");
  Doubles gram({x.cols, x.cols}), sums(x.cols);
  const Matrix<double> out = writable(gram);
  double* const totals = sums.mutable_data();
  run_released(double(x.entries()), [&] { find_reflected_scatter(z, y, rounding, out, totals); });
  return py::make_tuple(gram, sums);
}

Doubles row_gram(py::handle x_object, const Doubles& means) {
  const SampleArrays x(x_object, py::none());
  const Centred z = centred(x, means, true);
  Doubles gram({x.cols, x.cols});
  const Matrix<double> out = writable(gram);
  run_released(double(x.rows) * double(x.cols), [&] { find_gram(z, out); });
  return gram;
}

Doubles triangle(py::handle x_object, const Doubles& means, bool by_rows, const Doubles& basis,
                 const Doubles& y, py::handle weights) {
  const SampleArrays x(x_object, weights);
  const Centred z = centred(x, means, by_rows);
  const ConstMatrix<double> targets = targets_of(x, y),
                            b = basis.size() ? with_rows(basis, x.cols) : ConstMatrix<double>();
  const Index width = b.empty() ? x.cols : b.cols;
  Doubles top({std::min(width, x.rows), width + targets.cols});
  const Matrix<double> out = writable(top);
  run_released(double(x.rows) * double(x.cols), [&] { find_triangle(z, b, targets, out); });
  return top;
}

py::tuple scores(py::handle x_object, const Doubles& means, bool by_rows, const Doubles& basis,
                 bool single, bool with_scores, bool with_leftovers) {
  const SampleArrays x(x_object, py::none());
  const Centred z = centred(x, means, by_rows);
  const ConstMatrix<double> b = with_rows(basis, x.cols);
  require(!(by_rows && with_leftovers), "Leftovers need a mean for each column.");
  const Output found({}, {with_scores ? x.rows : 0, b.cols},
                     single ? Dtype::float32 : Dtype::float64);
  Doubles leftovers(with_leftovers ? x.rows : 0);
  double* const squares = with_leftovers ? leftovers.mutable_data() : nullptr;
  run_released(double(x.entries()) * double(b.cols + 8) / 8, [&] {
    project(z, b, found.first, squares);
    // Even a zero in the basis passes NaN and infinity on to every score of that row.
    if (found.first.size() > 0 && is_finite(found.first.block(0, 0, x.rows, 1))) return;
    require(x.is_sparse() ? is_finite(as_rows(x.values, 1, x.entries())) : is_finite(x.dense),
            "Input X contains NaN or infinity.");
  });
  return py::make_tuple(found.result(), leftovers);
}

py::tuple held_out(py::handle x_object, const Doubles& y, py::handle weights, const Doubles& means,
                   const Doubles& basis, const Doubles& diagonals, const Doubles& coef,
                   double base_leverage, bool with_residuals) {
  const SampleArrays x(x_object, weights);
  const Centred z = centred(x, means, false);
  const ConstMatrix<double> targets = targets_of(x, y), b = with_rows(basis, x.cols);
  const RidgeFamily family{b, with_rows(diagonals, b.cols), with_rows(coef, b.cols), base_leverage};
  const Index fits = family.coef.cols;
  require(fits > 0 && fits == targets.cols * family.diagonals.cols,
          "coef must have a column for each target and penalty.");
  Doubles sums(fits), residuals({with_residuals ? x.rows : 0, fits});
  Contiguous<bool> is_doubtful(x.rows);
  double* const totals = sums.mutable_data();
  bool* const marks = is_doubtful.mutable_data();
  const Matrix<double> out = writable(residuals);
  run_released(double(x.rows) * double(x.cols + fits),
               [&] { leave_one_out(z, targets, family, totals, out, marks); });
  return py::make_tuple(sums, residuals, is_doubtful);
}

}  // namespace

void bind_decomposition(py::module_& module) {
  module.def("column_moments", moments).def("scatter", scatter).def("row_gram", row_gram);
  module.def("centred_triangle", triangle).def("project", scores).def("leave_one_out", held_out);
  module.def("reflected_scatter", reflected_scatter);
}

}  // namespace gramian::bindings
