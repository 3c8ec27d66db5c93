// Sums over the walks on a graph.
#include "bindings/graph.hpp"
#include "graph/elimination.hpp"
#include "graph/fixed_point.hpp"
#include "graph/inflow.hpp"
#include "graph/links.hpp"
#include "graph/pagerank.hpp"

namespace gramian::bindings {
namespace {

using namespace graph;

Values per_node(const Doubles& values, const Adjacency& a) {
  require(values.size() == a.size, "A vector does not fit the graph.");
  return {values.data(), std::size_t(a.size)};
}

py::tuple rank_pages(const py::tuple& parts, bool is_symmetric, const Doubles& restart,
                     double alpha, double tolerance, Index most_products) {
  const GraphArrays a(parts);
  const double* const v = per_node(restart, a).data();
  Doubles result(a.size);
  double* const x = result.mutable_data();
  bool has_converged = false;
  run_released(kLong, [&] {
    has_converged = pagerank(a, is_symmetric, v, {alpha, tolerance, most_products}, x);
  });
  return py::make_tuple(result, has_converged);
}

Doubles transitions(const py::tuple& parts) {
  const GraphArrays a(parts);
  Doubles result(a.entries());
  double* const probabilities = result.mutable_data();
  run_released(a.work(), [&] { transition_weights(a, probabilities); });
  return result;
}

py::tuple fixed_point(const py::tuple& parts, bool is_transposed, const Doubles& b,
                      const Doubles& start, double tolerance, Index most_products) {
  const GraphArrays m(parts);
  const Values constant = per_node(b, m);
  Doubles result = to_array(per_node(start, m));
  double* const x = result.mutable_data();
  bool has_converged = false;
  run_released(kLong, [&] {
    const auto product = is_transposed ? inflow_operator(m, false) : operator_of(m);
    const auto step = [&](const double* from, double* to) {
      product->apply(Transpose::no, from, to);
    };
    has_converged = solve_fixed_point(step, constant, tolerance, most_products, x);
  });
  return py::make_tuple(result, has_converged);
}

py::object spread(const py::tuple& parts, double radius, const Indices& sources,
                  Index most_products) {
  const GraphArrays m(parts);
  const auto from = SampleArrays::indices(sources, m.size);
  Doubles result({Index(sources.size()), m.size});
  const Matrix<double> scores = as_rows(result.mutable_data(), sources.size(), m.size);
  bool has_converged = false;
  run_released(kLong, [&] { has_converged = spread_from(m, radius, from, most_products, scores); });
  return has_converged ? py::object(result) : py::none();
}

py::object absorb(const py::tuple& parts, const Doubles& exits) {
  const GraphArrays a(parts);
  require(exits.ndim() == 2 && exits.shape(0) == a.size, "The exits do not fit the graph.");
  Doubles result({a.size, Index(exits.shape(1))}, exits.data());
  const Matrix<double> ends = as_rows(result.mutable_data(), a.size, exits.shape(1));
  bool is_done = false;
  run_released(kLong, [&] { is_done = absorb_by_elimination(a, ends); });
  return is_done ? py::object(result) : py::none();
}

py::tuple new_links(const py::tuple& parts, const Indices& sources, const Doubles& scores,
                    double floor, Index count) {
  const GraphArrays a(parts);
  const auto from = SampleArrays::indices(sources, a.size);
  const Index rows = sources.size();
  require(scores.size() == rows * a.size && count > 0, "The scores do not fit the graph.");
  Indices nodes({rows, count});
  Doubles values({rows, count});
  const Matrix<Index> chosen = as_rows(nodes.mutable_data(), rows, count);
  const Matrix<double> best = as_rows(values.mutable_data(), rows, count);
  run_released(double(scores.size()), [&] {
    best_new_links(a, from, as_rows(scores.data(), rows, a.size), floor, chosen, best);
  });
  return py::make_tuple(nodes, values);
}

}  // namespace

void bind_walks(py::module_& module) {
  module.def("pagerank", rank_pages).def("transition_weights", transitions);
  module.def("walk_fixed_point", fixed_point).def("spread_from", spread);
  module.def("best_new_links", new_links).def("absorb_by_elimination", absorb);
}

}  // namespace gramian::bindings
