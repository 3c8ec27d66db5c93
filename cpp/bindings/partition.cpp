// Reading graphs, and cutting them.
#include "graph/partition.hpp"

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

Nodes partition_graph(const py::tuple& parts, int objective, Index count, std::uint64_t seed) {
  const GraphArrays a(parts);
  require(count > 0 && count <= a.size, "Each part needs a node.");
  const auto is_positive = [](double weight) { return weight > 0 && weight < 1e100; };
  require(std::all_of(a.weights, a.weights + a.entries(), is_positive),
          "A weight is out of range.");
  Nodes labels(a.size);
  Node* const found = labels.mutable_data();
  run_released(kLong, [&] { partition(a, Objective(objective), count, seed, found); });
  return labels;
}

double score_cut(const py::tuple& parts, int objective, Index count, const Indices& labels) {
  const GraphArrays a(parts);
  require(labels.size() == a.size, "Each node needs a label.");
  const Index* const given = SampleArrays::indices(labels, count).data();
  double value = 0;
  run_released(a.work(), [&] { value = cut_value(a, Objective(objective), count, given); });
  return value;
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
  module.def("partition_graph", partition_graph).def("cut_value", score_cut);
}

}  // namespace gramian::bindings
