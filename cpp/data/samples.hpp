// The user's training data as it lies: dense of any layout and type, or compressed sparse rows.
#pragma once

#include "core/any_matrix.hpp"
#include "core/vector.hpp"

namespace gramian {

struct Samples {
  Index rows = 0, cols = 0;
  AnyMatrix dense;
  // If `starts` is set, row i has entries [starts[i], starts[i + 1]), in rising order of column.
  const Index* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;
  const double* weights = nullptr;  // null for ones

  bool is_sparse() const { return starts != nullptr; }
  Index entries() const { return is_sparse() ? starts[rows] - starts[0] : rows * cols; }
  double weight(Index i) const { return weights ? weights[i] : 1; }
  Samples with_weights(const double* others) const {
    Samples changed = *this;
    changed.weights = others;
    return changed;
  }
  Samples row_range(Range range) const {
    Samples part = with_weights(weights ? weights + range.begin : nullptr);
    part.rows = range.size();
    if (is_sparse()) part.starts += range.begin;
    if (!is_sparse()) part.dense = dense.row_range(range.begin, range.end);
    return part;
  }

  // Writes rows from `first` on, with their zeros.
  void load(Index first, Matrix<double> block) const;
  // scores = X coefᵀ + intercept, with a row of `coef` per column of scores.
  void predict(ConstMatrix<double> coef, const double* intercept, Matrix<double> scores) const;
};

// Weighted moments of each column. Summaries of different rows merge.
struct ColumnSummary {
  ColumnSummary() = default;
  // Throws std::invalid_argument for NaN or infinity.
  explicit ColumnSummary(const Samples& x);

  void merge(const ColumnSummary& other);
  double root_mean_square(Index j) const;
  // Whether the column varies by more than its own rounding.
  bool varies(Index j) const;

  double weight = 0;
  Vector mean, deviation;
  Vector presence;  // the share of the weight on rows that store an entry; exactly 1 if all do
};

// Throws std::invalid_argument if the size of X's largest column would overflow when squared, or
// with `from_below` underflow.
void require_squarable(double size, bool from_below);

// How many parts a sum over rows is split into, given its work in operations and the size of each
// part's result. It depends on the shape alone, and so do the bits of the sum.
Index segment_count(double work, Index result_size);

}  // namespace gramian
