// Reading graphs, and cutting them.
#include <numeric>

#include "bindings/graph.hpp"

namespace gramian::bindings {
namespace {

using namespace graph;

py::tuple inspect_graph(const py::tuple& parts) {
  const GraphArrays a(parts);
  Inspection found;
  run_released(a.work(), [&] { found = inspect(a); });
  return py::make_tuple(found.is_canonical, found.is_admissible, found.is_symmetric, found.largest);
}

py::tuple compress_graph(const Doubles& matrix) {
  require(matrix.ndim() == 2 && matrix.shape(0) == matrix.shape(1), "Expected a square matrix.");
  const Index n = matrix.shape(0);
  const ConstMatrix<double> dense = as_rows(matrix.data(), n, n);
  List<Index> sums(n + 1);
  run_released(double(dense.size()), [&] { count_nonzeros(dense, &sums[1]); });
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  require(sums[n] <= INT32_MAX, "The graph has 2³¹ entries or more, which is too many.");
  Doubles weights(sums[n]);
  Nodes targets(sums[n]), starts(n + 1);
  Node *const to = targets.mutable_data(), *const first = starts.mutable_data();
  double* const values = weights.mutable_data();
  std::copy(sums.begin(), sums.end(), first);
  run_released(double(dense.size()), [&] { compress(dense, first, to, values); });
  return py::make_tuple(weights, targets, starts);
}

}  // namespace

GraphArrays::GraphArrays(const py::tuple& parts)
    : weights_(parts[0].cast<Doubles>()),
      targets_(parts[1].cast<Nodes>()),
      starts_(parts[2].cast<Nodes>()) {
  require(starts_.size() > 1 && weights_.size() == targets_.size(),
          "The sparse structure is malformed: data, indices and indptr do not fit together.");
  size = starts_.size() - 1;
  starts = starts_.data(), targets = targets_.data(), weights = weights_.data();
  require_sound(*this, targets_.size());
}

void bind_partition(py::module_& module) {
  module.def("inspect_graph", inspect_graph).def("compress_graph", compress_graph);
}

}  // namespace gramian::bindings
