// X ≈ W Vᵀ with W, V ≥ 0, under a β-divergence and elastic-net penalties. An entry that a sparse X
// does not store is zero, and NaN is missing.
#pragma once

#include <cmath>
#include <optional>

#include "data/samples.hpp"
#include "optimize/progress.hpp"

namespace gramian::nmf {

// What one pass over X finds, leaving NaN out.
struct Survey {
  Survey() = default;
  explicit Survey(const Samples& x);

  double least = INFINITY, largest = 0, sum = 0, squares = 0;
  double typical = 0;  // the median of some positive entries
  Index positive = 0, missing = 0;
};

enum class Solver { coordinates, multiplicative, newton };

// l1 ‖w‖₁ + ½ l2 ‖w‖²
struct Shrinkage {
  double l1 = 0, l2 = 0;
};

struct Model {
  double beta;
  Solver solver;  // only the multiplicative one takes a β other than 1 and 2
  Shrinkage on_w, on_v;
  bool trusts_start;  // so that it is not to be shaken up
  std::optional<std::uint64_t> shuffle_seed;
};

// Improves both factors from where they stand, and returns the divergence.
double fit(const Samples& x, const Survey& survey, const Model& model, Matrix<double> w,
           Matrix<double> v, Progress& progress);

// Finds W for a given V, which is a convex problem if β is between 1 and 2.
void transform(const Samples& x, const Survey& survey, const Model& model, Matrix<double> w,
               ConstMatrix<double> v, Progress& progress);

}  // namespace gramian::nmf
