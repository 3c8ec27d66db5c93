// Adding one amount to a column's coefficients for all the classes changes no loss, so only the
// penalty decides that amount. A light penalty leaves the Hessian as thin there as between near
// twins, and the two cannot be told apart. So the amount is set beforehand, and a Newton step holds
// one class of each such group and is centred afterwards.
#pragma once

#include "core/matrix.hpp"
#include "core/vector.hpp"

namespace gramian {

// Subtracts their mean from some values.
void centre(std::span<double> group);

class PinnedRidge {
 public:
  // Adds `ridge` to the lower triangle of a Hessian. Each of `groups` is the first of `outputs`
  // coordinates that can move together, and right-hand sides must sum to zero over those.
  PinnedRidge(Matrix<double> hessian, Values ridge, std::vector<Index> groups, Index outputs);

  // Adds to `out` the product of v with what the Hessian gained.
  void add_product(const double* v, double* out) const;
  // Turns a solution with that Hessian into the Newton step.
  void release(double* step) const;

 private:
  Values ridge_;
  std::vector<Index> groups_;
  Index outputs_;
  std::vector<std::pair<Index, double>> pins_;  // a coordinate of each group, and its stiffness
};

}  // namespace gramian
