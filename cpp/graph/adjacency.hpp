// A weighted graph in compressed rows, and the checks that every graph passes on its way in.
#pragma once

#include "core/function_ref.hpp"
#include "core/vector.hpp"

namespace gramian::graph {

using Node = std::int32_t;

// The edges out of node i lie at [starts[i], starts[i + 1]).
struct Adjacency {
  Index size;
  const std::int32_t* starts;
  const Node* targets;
  const double* weights;

  Index entries() const { return starts[size]; }
  Range edges(Index i) const { return {starts[i], starts[i + 1]}; }
};

struct Inspection {
  bool is_canonical = true;   // each row rises strictly, and no zero is stored
  bool is_admissible = true;  // no weight is negative or not finite
  bool is_symmetric = true;   // to the bit
  double largest = 0;
};

// Throws std::invalid_argument unless the rows stay within `capacity` entries and their targets
// within the graph.
void require_sound(const Adjacency& a, Index capacity);
// The structure must be sound.
Inspection inspect(const Adjacency& a);

// Compresses a dense matrix with contiguous rows in two steps: counts[i] gets the nonzeros of row
// i, and once their running sums are in `starts`, the entries are written.
void count_nonzeros(ConstMatrix<double> dense, Index* counts);
void compress(ConstMatrix<double> dense, const std::int32_t* starts, Node* targets,
              double* weights);

// Runs task(nodes) over ranges with about equally many entries, which depend on the graph alone.
void for_node_ranges(const Adjacency& a, FunctionRef<void(Range)> task);

}  // namespace gramian::graph
