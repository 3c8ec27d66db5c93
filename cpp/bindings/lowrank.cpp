#include "bindings/lowrank.hpp"

#include "lowrank/factors.hpp"
#include "lowrank/rows.hpp"
#include "lowrank/stochastic.hpp"

namespace gramian::bindings {
namespace {

using namespace lowrank;
using Numbers = Contiguous<std::int32_t>;

bool all_below(const Numbers& numbers, Index limit) {
  std::uint32_t largest = 0;
  for (const std::int32_t i : std::span(numbers.data(), numbers.size()))
    largest = std::max(largest, std::uint32_t(i));
  return numbers.size() == 0 || largest < limit;
}

Values of_size(const Doubles& values, Index size) {
  require(values.size() == size, "A vector does not fit the factors.");
  return {values.data(), std::size_t(size)};
}

// From (entries, other factor, loss, offset, background).
Term term_of(const py::tuple& parts, ConstMatrix<double> u) {
  const py::object owner = parts[0];
  const auto* const entries = owner.cast<const CompressedEntries*>();
  require(entries != nullptr, "A term needs entries.");
  const Term term{entries->view(), factor_view(parts[1], u.cols),
                  loss_spec(parts[2].cast<int>(), 0), parts[3].cast<double>(),
                  parts[4].cast<double>()};
  require(term.entries.rows == u.rows && entries->cols == term.other.rows,
          "The factors do not fit the entries.");
  return term;
}

std::vector<Term> terms_of(const std::vector<py::tuple>& given, ConstMatrix<double> u) {
  require(!given.empty(), "There must be a term to fit.");
  std::vector<Term> terms;
  for (const py::tuple& parts : given) terms.push_back(term_of(parts, u));
  return terms;
}

py::tuple improve(const std::vector<py::tuple>& given, py::handle factor, const Doubles& l2,
                  int method, Index steps, double relaxation, double l1, bool positive) {
  const Matrix<double> u = writable_factor(factor);
  const std::vector<Term> terms = terms_of(given, u);
  const RowRule rule{RowMethod(method), steps, relaxation, of_size(l2, u.cols), l1, positive};
  require(rule.method == RowMethod::coordinates || (l1 == 0 && !positive),
          "Only coordinate descent takes L1 and positivity.");
  require(!positive || relaxation <= 1, "A longer step would leave the positive orthant.");
  Cost cost;
  run_released(kLong, [&] { cost = improve_rows(terms, rule, u); });
  return py::make_tuple(cost.loss, cost.penalty);
}

double gradient(const std::vector<py::tuple>& given, py::handle factor, py::handle result) {
  const ConstMatrix<double> u = factor_view(factor);
  const Matrix<double> g = writable_factor(result, u.cols);
  require(g.rows == u.rows, "The gradient does not fit the factor.");
  const std::vector<Term> terms = terms_of(given, u);
  double loss = 0;
  run_released(kLong, [&] { loss = loss_gradient(terms, u, g); });
  return loss;
}

Doubles score_pairs(py::handle left, py::handle right, const Indices& rows,
                    const Indices& columns) {
  const ConstMatrix<double> u = factor_view(left), v = factor_view(right, u.cols);
  require(rows.size() == columns.size(), "Each row needs a column.");
  SampleArrays::indices(rows, u.rows), SampleArrays::indices(columns, v.rows);
  Doubles result(rows.size());
  const std::span<double> out(result.mutable_data(), result.size());
  run_released(double(rows.size() * u.cols),
               [&] { pair_scores(u, v, rows.data(), columns.data(), out); });
  return result;
}

// Factor, rates, l2 and totals.
using SideArrays = std::tuple<py::object, py::object, Doubles, Doubles>;

Side side_of(const SideArrays& arrays, Index cols) {
  const auto& [factor, rates, l2, totals] = arrays;
  const Matrix<double> f = writable_factor(factor, cols);
  const Side side{f, factor_view(rates, f.cols), of_size(l2, f.cols), of_size(totals, f.rows)};
  require(side.rates.rows == f.rows, "The rates do not fit the factor.");
  return side;
}

void epoch(const py::tuple& given, const SideArrays& left, const SideArrays& right, double step,
           std::uint64_t seed) {
  const Side u = side_of(left, -1), v = side_of(right, u.factor.cols);
  const Term term = term_of(given, u.factor);
  require(term.other.rows == v.factor.rows, "The factors do not fit the entries.");
  run_released(kLong, [&] { stochastic_epoch(term, u, v, step, seed); });
}

Doubles gram(py::handle factor) {
  const ConstMatrix<double> u = factor_view(factor);
  Doubles result({u.cols, u.cols});
  const Matrix<double> g = as_rows(result.mutable_data(), u.cols, u.cols);
  run_released(double(u.size()), [&] { factor_gram(u, g); });
  return result;
}

void transform(py::handle factor, const Doubles& matrix) {
  const Matrix<double> u = writable_factor(factor);
  const ConstMatrix<double> t = as_rows(of_size(matrix, u.cols * u.cols).data(), u.cols, u.cols);
  run_released(double(u.size()), [&] { transform_factor(u, t); });
}

// Kernels index by these, so Python may only read them.
template <class Array>
void freeze(Array& array) {
  array.attr("flags").attr("writeable") = false;
}

}  // namespace

ConstMatrix<double> factor_view(py::handle array, Index cols) {
  const Operand a(array, 2);
  require(a && a.batch_shape().empty() && a.matrix().holds<double>() &&
              (a.matrix().as<double>().empty() || a.matrix().as<double>().has_contiguous_rows()) &&
              (cols < 0 || a.matrix().cols == cols),
          "Factors must be float64 matrices of equal width, with contiguous rows.");
  return a.matrix().as<double>();
}

Matrix<double> writable_factor(py::handle array, Index cols) {
  factor_view(array, cols);
  const Operand a(array, 2);
  require(a.is_writeable(), "A factor that is being fitted must be writable.");
  return a.matrix().as<double>();
}

CompressedEntries::CompressedEntries(const Numbers& given_rows, const Numbers& given_columns,
                                     const Doubles& given_values,
                                     const std::optional<Doubles>& given_weights, Index height,
                                     Index width)
    : cols(width) {
  const Index count = given_values.size();
  require(std::min(height, width) > 0 && std::max(height, width) <= INT32_MAX,
          "A matrix of observed entries may have from 1 to 2³¹ - 1 rows and columns.");
  require(given_rows.size() == count && given_columns.size() == count &&
              (!given_weights || given_weights->size() == count),
          "Each entry needs a row, a column, a value and, if any has one, a weight.");
  require(all_below(given_rows, height) && all_below(given_columns, width),
          "An entry lies outside the matrix.");
  starts = Indices(height + 1), columns = Numbers(count), values = Doubles(count);
  if (given_weights) weights = Doubles(count);
  const Triplets<const std::int32_t, const double> from{given_columns.data(), given_values.data(),
                                                        weights ? given_weights->data() : nullptr};
  const Triplets<std::int32_t, double> to{columns.mutable_data(), values.mutable_data(),
                                          weights ? weights->mutable_data() : nullptr};
  Index* const bounds = starts.mutable_data();
  run_released(double(count),
               [&] { compress(given_rows.data(), from, count, height, bounds, to); });
  freeze(starts), freeze(columns);
}

CompressedEntries CompressedEntries::transposed() const {
  const Entries x = view();
  Numbers rows(x.size());
  std::int32_t* const first = rows.mutable_data();
  for (Index i = 0; i < x.rows; ++i) std::fill_n(first + x.starts[i], x.count(i), std::int32_t(i));
  return {columns, rows, values, weights, cols, x.rows};
}

Entries CompressedEntries::view() const {
  return {starts.size() - 1, starts.data(), columns.data(), values.data(),
          weights ? weights->data() : nullptr};
}

void bind_lowrank(py::module_& module) {
  py::class_<CompressedEntries>(module, "CompressedEntries", py::module_local())
      .def(py::init<const Numbers&, const Numbers&, const Doubles&, const std::optional<Doubles>&,
                    Index, Index>())
      .def("transposed", &CompressedEntries::transposed)
      .def_readonly("starts", &CompressedEntries::starts)
      .def_readonly("columns", &CompressedEntries::columns)
      .def_readonly("values", &CompressedEntries::values)
      .def_readonly("weights", &CompressedEntries::weights);
  module.def("improve_rows", improve).def("loss_gradient", gradient);
  module.def("factor_gram", gram).def("transform_factor", transform);
  module.def("pair_scores", score_pairs).def("stochastic_epoch", epoch);
}

}  // namespace gramian::bindings
