// Sparse samples as the columns of a kernel matrix, listed by feature, so that a pair costs only as
// much as the features that it shares.
#pragma once

#include "similarity/band.hpp"

namespace gramian {

class SparseSide {
 public:
  SparseSide(const Kernel& kernel, const Selection& y);

  SparseBand band(const Selection& x) const { return {kernel_, x}; }
  // Writes the measures of a band against `out.cols` samples from `first` on.
  void measure(const SparseBand& x, Index first, Matrix<double> out) const;

 private:
  template <class Term>
  void sum_shared(const SparseBand& x, Index i, Range samples, double* sums, Term term) const;
  double sum_differences(const SparseBand& x, Index i, Index j) const;

  Kernel kernel_;
  SparseBand y_;
  // Feature k is held by owners_[starts_[k] ... starts_[k + 1]), in rising order.
  Scratch<Index> starts_;
  Scratch<std::int32_t> owners_;
  Scratch<double> values_;
};

}  // namespace gramian
