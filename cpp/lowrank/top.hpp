// The n items with the largest scores q·v + b for each query q, without storing the scores.
//
// Scores are those of float64, yet few are computed so. Items lie in strips, the most promising
// first. A query skips a strip if even ‖q‖‖v‖ + b cannot reach its n-th best score so far. The
// other strips are multiplied in float32, and only an item that rounding could have kept out of the
// list is scored again in float64. So the lists depend neither on the strips nor on the threads.
#pragma once

#include "core/vector.hpp"

namespace gramian {

struct Query {
  const double* factors;
  std::span<const std::int32_t> excluded;  // items, in any order
};

class Catalogue {
 public:
  // Both views must outlive the catalogue. `typical_norm`, that of a query, only affects the speed.
  Catalogue(ConstMatrix<double> factors, const double* biases, double typical_norm);

  // Fills a row for each query with the best items first, and of equal ones the lowest numbered.
  // Where items run out, the rest of the row holds -1 and a score of -inf.
  void top(std::span<const Query> queries, Matrix<Index> items, Matrix<double> scores) const;

 private:
  class Search;
  // Bounds on the items of a strip.
  struct Strip {
    double norm = 0, bias = -kLargest<double>, bias_magnitude = 0;
  };

  Index depth() const { return factors_.cols + 1; }  // the bias is one more factor

  ConstMatrix<double> factors_;
  const double* biases_;
  double factor_scale_, bias_scale_;  // powers of two that bring the largest of each near 1
  List<std::int32_t> item_at_, place_of_;
  List<Strip> strips_;
  List<float> panels_;  // for each strip, its scaled items as columns
};

}  // namespace gramian
