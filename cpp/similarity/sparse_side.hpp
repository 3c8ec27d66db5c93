// Sparse samples as the columns of a kernel matrix, listed by feature, so that a pair costs only as
// much as the features that it shares. The few features that many samples have are kept dense.
#pragma once

#include "similarity/band.hpp"

namespace gramian {

class SparseSide {
 public:
  SparseSide(const Kernel& kernel, const Selection& y);

  SparseBand band(const Selection& x) const { return {kernel_, x}; }
  // Writes the measures of a band against `out.cols` samples from `first` on. That is a multiple of
  // the tile's width, and the rows of `out` have room up to the next one.
  void measure(const SparseBand& x, Index first, Matrix<double> out) const;

 private:
  struct Census {
    Index rare, frequent;
  };

  Census number_features();
  template <class Term>
  void add_rare(const SparseBand& x, Index i, Range samples, double* sums, Term term) const;
  template <class Term>
  void measure_by(const SparseBand& x, Index first, Matrix<double> out, Term term) const;
  void repair(const SparseBand& x, Index i, Range samples, double* distances) const;
  double sum_differences(const SparseBand& x, Index i, Index j) const;

  Kernel kernel_;
  SparseBand y_;
  Scratch<double> sizes_;  // padded to whole strips
  // A rare feature has list 1, 2, ..., and a frequent one row -1, -2, ... List 0 is empty.
  Scratch<std::int32_t> numbers_;
  Census census_;
  ScratchMatrix<double> frequent_;
  // The samples are cut into panels of 2^panel_bits_. The owners in list k rise, and those in
  // panel p begin at starts_[k * panels_ + p].
  int panel_bits_;
  Index panels_;
  Scratch<Index> starts_;
  Scratch<std::int32_t> owners_;
  Scratch<double> values_;
};

}  // namespace gramian
