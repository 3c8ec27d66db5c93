// The product y = Aᵀ x, which sends x along the edges, for iterations that make it many times.
#pragma once

#include "graph/adjacency.hpp"
#include "iterative/operator.hpp"

namespace gramian::graph {

// A as it lies.
std::unique_ptr<LinearOperator> operator_of(const Adjacency& a);

// Aᵀ, to be applied with Transpose::no. It must be destroyed by the thread that made it.
std::unique_ptr<LinearOperator> inflow_operator(const Adjacency& a, bool is_symmetric);

}  // namespace gramian::graph
