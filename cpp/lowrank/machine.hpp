// Factorization machines. With d = x - offsets, a row's score is
//
//   intercept + Σⱼ coef[j] d[j] + Σ_{j<l} (factors[j] · factors[l]) d[j] d[l]
#pragma once

#include "data/samples.hpp"
#include "learn/loss_spec.hpp"
#include "optimize/progress.hpp"

namespace gramian {

// `factors` has a contiguous row for each column of X.
template <class T>
struct Machine {
  T *intercept, *coef;
  Matrix<T> factors;
};

// X by columns, free of units and without its rows of zero weight. A column that is mostly zeros
// stays sparse, and the others are centred.
struct MachineColumns {
  explicit MachineColumns(const Samples& x);

  Index rows() const { return std::ssize(weights); }
  Index cols() const { return std::ssize(offsets); }
  Range entries(Index j) const { return {starts[j], starts[j + 1]}; }

  Vector offsets, scales;  // a value is (x - offset) scale; a constant column has no entries
  List<Index> sources;     // each row's number in X
  Vector weights;
  double total_weight = 0;
  List<Index> starts;
  List<std::int32_t> row_of;
  Vector values;
  // The columns of a stage share no row, as those of a one-hot field do not, so they can be
  // updated at the same time.
  std::vector<std::vector<Index>> stages;
};

// The loss is squared or logistic. `y` has an entry for each row of X; classes are -1 and 1.
void fit_machine(const MachineColumns& x, const double* y, LossKind loss, std::uint64_t seed,
                 Machine<double> machine, Progress& progress);

// Writes a column of scores.
void score_machine(const Samples& x, const double* offsets, Machine<const double> machine,
                   Matrix<double> scores);

}  // namespace gramian
