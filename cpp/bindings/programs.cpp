#include <pybind11/stl.h>

#include "bindings/samples.hpp"
#include "programs/labelling.hpp"
#include "programs/squares.hpp"

namespace gramian::bindings {
namespace {

using namespace programs;

Values values(const Doubles& array) { return {array.data(), std::size_t(array.size())}; }

View view(const Doubles& matrix, Index rows, Index cols) {
  require(matrix.ndim() == 2 && matrix.shape(0) == rows && matrix.shape(1) == cols,
          "A matrix does not match its vectors.");
  return as_rows(matrix.data(), rows, cols);
}

// Holds the arrays of (q, A, b, G, h, lower, upper).
class ProgramArrays : public Program {
 public:
  explicit ProgramArrays(const std::array<Doubles, 7>& arrays) {
    q = values(arrays[0]), b = values(arrays[2]), h = values(arrays[4]);
    lower = values(arrays[5]), upper = values(arrays[6]);
    const Index n = std::ssize(q);
    require(n > 0 && std::ssize(lower) == n && std::ssize(upper) == n, "Bounds do not match.");
    a = view(arrays[1], std::ssize(b), n), g = view(arrays[3], std::ssize(h), n);
  }
};

py::tuple report(const Answer& answer) {
  return py::make_tuple(int(answer.ending), answer.iterations, to_array(answer.x),
                        to_array(answer.y), to_array(answer.z), to_array(answer.z_box),
                        answer.objective, answer.gap);
}

py::tuple interior_point(const std::optional<Doubles>& p, const std::array<Doubles, 7>& arrays,
                         double tolerance, Index most_iterations) {
  ProgramArrays program(arrays);
  if (p) program.p = view(*p, program.a.cols, program.a.cols);
  Answer answer;
  run_released(kLong,
               [&] { answer = solve_by_interior_point(program, tolerance, most_iterations); });
  return report(answer);
}

Indices to_indices(const List<Index>& list) { return Indices(std::ssize(list), list.data()); }

py::tuple simplex(const std::array<Doubles, 7>& arrays, int rule, const Indices& order,
                  const Doubles& start, Index most_iterations, bool traced) {
  const ProgramArrays program(arrays);
  const Index n = program.a.cols, count = n + program.a.rows + program.g.rows;
  require(order.size() == count && (start.size() == 0 || start.size() == n),
          "The order or the start does not match the program.");
  require(std::ranges::all_of(program.h, [](double limit) { return std::isfinite(limit); }),
          "The limits must be finite.");
  const SimplexSettings settings{PivotRule(rule), SampleArrays::indices(order, count),
                                 values(start), most_iterations};
  Answer answer;
  Trace trace;
  run_released(kLong,
               [&] { answer = solve_by_simplex(program, settings, traced ? &trace : nullptr); });
  return py::make_tuple(report(answer), to_indices(trace.bases), to_array(trace.points));
}

// Gives None unless the arrays are clean and finite.
py::object bounded_squares(py::handle a_object, py::handle b_object, Index most_iterations,
                           const std::optional<std::array<Doubles, 2>>& bounds) {
  const Operand a(a_object, 2), b(b_object, 1);
  if (!a || !b || !a.batch_shape().empty() || !b.batch_shape().empty()) return py::none();
  const Index m = a.matrix().rows, n = a.matrix().cols;
  if (m == 0 || n == 0 || b.matrix().rows != m) return py::none();
  Values lower, upper;
  if (bounds) lower = values((*bounds)[0]), upper = values((*bounds)[1]);
  require(!bounds || (std::ssize(lower) == n && std::ssize(upper) == n), "Bounds do not match.");
  Doubles x(n);
  double* const to = x.mutable_data();
  BoundedFit fit;
  run_released(double(m) * double(n), [&] {
    fit = fit_within_bounds(a.matrix(), b.matrix(), lower, upper,
                            most_iterations < 0 ? 100 + 30 * n : most_iterations, to);
  });
  if (!fit.finite) return py::none();
  return py::make_tuple(x, fit.residual_norm, fit.converged, fit.iterations);
}

py::tuple label(const Indices& states, const Indices& arities, const Indices& scopes,
                const Doubles& scores, double tolerance, Index most_sweeps) {
  const FactorModel model{SampleArrays::indices(states, scores.size() + 1),
                          SampleArrays::indices(arities, scopes.size() + 1),
                          SampleArrays::indices(scopes, states.size()), values(scores)};
  double entries = 0;
  for (const Index count : model.states) require(count > 0, "No states."), entries += double(count);
  for (Index at = 0; const Index arity : model.arities) {
    require(at + arity <= scopes.size(), "The scopes are too short.");
    double size = 1;
    for (const Index v : model.scopes.subspan(at, arity)) size *= double(model.states[v]);
    entries += size, at += arity;
  }
  require(entries > 0 && entries == double(scores.size()), "The tables do not match their scopes.");
  Labelling best;
  run_released(kLong, [&] { best = decompose(model, tolerance, most_sweeps); });
  return py::make_tuple(to_indices(best.labels), best.score, best.bound, best.settled,
                        to_array(best.history), best.closed);
}

}  // namespace

void bind_programs(py::module_& module) {
  module.def("interior_point", interior_point);
  module.def("simplex", simplex);
  module.def("bounded_squares", bounded_squares);
  module.def("dual_decomposition", label);
}

}  // namespace gramian::bindings
