#include "bindings/lowrank.hpp"
#include "lowrank/table.hpp"

namespace gramian::bindings {
namespace {

using namespace lowrank;

Table table_of(const CompressedEntries& cells, const Indices& kinds, const Indices& firsts,
               Index scores) {
  require(kinds.size() == cells.cols && firsts.size() == cells.cols + 1 && firsts.data()[0] == 0 &&
              firsts.data()[cells.cols] == scores && scores <= INT32_MAX,
          "The model's columns do not fit the table.");
  const Table table{cells.view(), kinds.data(), firsts.data()};
  Vector levels(cells.cols);
  for (Index j = 0; j < cells.cols; ++j) {
    require(table.firsts[j] <= table.firsts[j + 1], "The columns' scores are out of order.");
    const Index count = table.firsts[j + 1] - table.firsts[j];
    const bool is_real = table.kinds[j] == Index(ColumnKind::real);
    require(table.kinds[j] >= 0 && table.kinds[j] <= Index(ColumnKind::categorical) &&
                (!is_real || count == 1),
            "A column's scores do not fit its type.");
    levels[j] = is_real ? -1 : double(count + (table.kinds[j] == Index(ColumnKind::ordinal)));
  }
  bool fits = true;
  for (Index e = 0; e < table.cells.size(); ++e) {
    const double value = table.cells.values[e], limit = levels[table.cells.columns[e]];
    fits &= (limit < 0) | ((value >= 0) & (value < limit));
  }
  require(fits, "A cell holds a level that its column lacks.");
  return table;
}

py::tuple fit_rows(const CompressedEntries& cells, const Indices& kinds, const Indices& firsts,
                   py::handle right, double alpha, Index steps, double tolerance, py::handle left) {
  const Matrix<double> u = writable_factor(left);
  const ConstMatrix<double> v = factor_view(right, u.cols);
  const Table table = table_of(cells, kinds, firsts, v.rows);
  require(u.cols > 0 && u.rows == table.cells.rows, "The factors do not fit the table.");
  Doubles gradient({v.rows, v.cols}), curvature({v.rows, v.cols});
  const Matrix<double> g = as_rows(gradient.mutable_data(), v.rows, v.cols),
                       h = as_rows(curvature.mutable_data(), v.rows, v.cols);
  double loss = 0;
  run_released(kLong, [&] { loss = fit_table_rows(table, v, {alpha, steps, tolerance}, u, g, h); });
  return py::make_tuple(loss, gradient, curvature);
}

}  // namespace

void bind_tables(py::module_& module) { module.def("fit_table_rows", fit_rows); }

}  // namespace gramian::bindings
