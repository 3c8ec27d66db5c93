// Lanczos's method with thick restarts (Wu and Simon). With an orthonormal V,
//
//   A V = V T + beta v eᵀ,
//
// where T is tridiagonal but for the row that joins the kept Ritz vectors to the rest.
#pragma once

#include "iterative/operator.hpp"

namespace gramian {

class Lanczos {
 public:
  // V lies in the rows of `space` after the first `locked`, to which it stays orthogonal. The first
  // of them must hold a unit vector to start from, and `most` + 1 must fit.
  Lanczos(LinearOperator& a, Matrix<double> space, Index locked, Index most, std::uint64_t seed);

  void step();
  Index size() const { return size_; }
  bool is_full() const { return size_ == most_; }

  // Finds the Ritz pairs, in rising order.
  void solve();
  double value(Index i) const { return values_[i]; }
  double residual(Index i) const;

  // Makes the chosen Ritz vectors the first of V. Only `restart` allows further steps.
  void extract(std::span<const Index> chosen);
  void restart(std::span<const Index> chosen);

 private:
  // T and its eigenvectors have the newest row first. The reduction to tridiagonal form then leaves
  // that row alone, which keeps tiny residuals accurate.
  double& entry(Index i, Index j) { return t_[(most_ - i) * (most_ + 1) + most_ - j]; }
  double weight(Index row, Index i) const { return vectors_[(size_ - 1 - row) * size_ + i]; }
  double* vector(Index j) const { return space_.at(locked_ + j, 0); }

  LinearOperator& a_;
  const Matrix<double> space_;
  const Index locked_, most_;
  std::uint64_t seed_;
  Index size_ = 0, kept_ = 0;
  double beta_ = 0;
  Vector t_, values_, vectors_;
};

}  // namespace gramian
