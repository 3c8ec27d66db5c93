// Graphs from Python.
#pragma once

#include "bindings/samples.hpp"
#include "graph/adjacency.hpp"

namespace gramian::bindings {

using Nodes = Contiguous<graph::Node>;

// From (weights, targets, starts), whose structure is checked. Holds what it converts.
class GraphArrays : public graph::Adjacency {
 public:
  explicit GraphArrays(const py::tuple& parts);

  // The size of a pass over the graph, for `run_released`.
  double work() const { return double(size + entries()); }

 private:
  Doubles weights_;
  Nodes targets_, starts_;
};

}  // namespace gramian::bindings
