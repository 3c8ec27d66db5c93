// Where the solver gets kernel values.
#pragma once

#include "similarity/columns.hpp"
#include "svm/dual.hpp"

namespace gramian::svm {

struct TrainingKernel {
  // Writes K among these samples.
  void fill(std::span<const Index> samples, Matrix<double> out) const;

  Samples x;
  std::optional<Kernel> kernel;  // without one, x is the dense kernel matrix itself
};

// out(i, j) = values(rows[i], cols[j])
void gather(AnyMatrix values, std::span<const Index> rows, std::span<const Index> cols,
            Matrix<double> out);

struct Change {
  Index member;  // of the dual
  double amount;
};

// The rows of one dual's kernel matrix. They are computed in batches, when their coefficients
// change. A coefficient at a bound mostly stays there, so only the rows of free ones are cached,
// for as long as they are free and while there is room. The cache never changes a result.
class KernelRows {
 public:
  KernelRows(const TrainingKernel& source, Dual& dual, double cache_bytes);

  // residuals -= K changes, for changes that the dual's coefficients have had.
  void update_residuals(std::span<const Change> changes);

 private:
  struct Row;
  std::vector<Row> locate(std::span<const Change> changes);
  void subtract(std::span<const Row> rows, Range cols) const;
  void subtract_through_features(std::span<const Change> changes) const;

  const TrainingKernel& source_;
  Dual& dual_;
  bool is_linear_;
  std::optional<KernelColumns> columns_;
  ScratchMatrix<double> cache_;
  List<Index> slot_of_;  // -1 for a row that is not cached
  List<Index> vacant_;
};

}  // namespace gramian::svm
