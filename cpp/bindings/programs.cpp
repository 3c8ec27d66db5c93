#include <pybind11/stl.h>

#include "bindings/samples.hpp"
#include "programs/program.hpp"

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

}  // namespace

void bind_programs(py::module_& module) { module.def("interior_point", interior_point); }

}  // namespace gramian::bindings
