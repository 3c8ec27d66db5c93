// The eigenproblem of diag(p) + z zᵀ, whose eigenvalues are the roots of 1 + Σ z² / (p - λ).
// The poles p are the entries of d or, for a singular value problem, their squares.
//
// A root is kept as its distance from the nearer pole, so that every p - λ is accurate to its last
// digits. The vectors then come from the z for which the computed roots are exact, which makes them
// orthogonal however close the roots are (Gu and Eisenstat).
#pragma once

#include "core/workspace.hpp"

namespace gramian {

class Secular {
 public:
  // `d` rises strictly and is of about unit size, and no entry of `z` is negligible.
  Secular(std::span<const double> d, std::span<const double> z, bool squared);

  // The j-th eigenvalue, or singular value.
  double value(Index j) const;

  // Must come before any vector is asked for. Entry i of a vector will belong to d[order[i]].
  void prepare_vectors(std::span<const Index> order);
  // The eigenvector j, which is the right singular vector. The left one is that of the matrix with
  // z in its first row and d on its diagonal, where d[0] is zero.
  template <Real T>
  void write_vectors(Index j, T* right, T* left) const;

 private:
  template <bool Squared>
  void find_roots(Index first, double total_weight);

  const Index size_;
  const bool squared_;
  const ScratchMatrix<double> room_;
  double *const d_, *const z_, *const weights_, *const origins_, *const offsets_;
};

}  // namespace gramian
