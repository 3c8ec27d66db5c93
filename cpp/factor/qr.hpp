// A = QR by Householder reflections, with LAPACK's signs.
//
// A panel of reflections multiplies out to I - V G⁻¹ Vᵀ. Its "couplings" G are the upper triangle
// of VᵀV with 1/tau on the diagonal: the inverse of LAPACK's T, which is then never formed.
#pragma once

#include "core/any_matrix.hpp"
#include "core/workspace.hpp"

namespace gramian {

// Q, as its reflections.
template <Real T>
struct Reflectors {
  // Within each panel V is explicit, with its ones and zeros.
  ConstMatrix<T> vectors;
  // Each panel's G, one below the other. The number of columns is the panel width.
  ConstMatrix<T> couplings;

  T tau(Index j) const { return 1 / couplings(j, j % couplings.cols); }

  // Overwrites C with QC or QᵀC.
  void apply(Matrix<T> c, Transpose transpose = Transpose::no) const;
  // The same for a C that is zero below its diagonal, in half the time. The identity becomes Q.
  void expand(Matrix<T> c) const;
  void form_q(Matrix<T> q) const;
};

Index coupling_width(Index pivots);

template <Real T>
struct Couplings : ScratchMatrix<T> {
  explicit Couplings(Index pivots) : ScratchMatrix<T>(pivots, coupling_width(pivots)) {}
};

// Reduces the first r.rows columns of `a` and writes the top of QᵀA to `r`. Those columns become
// V, and the others keep the rest of QᵀA. Entries more than `reach` below the diagonal must be
// zero in the reduced columns, and cost nothing.
template <Real T>
Reflectors<T> factor_qr(Matrix<T> a, Matrix<T> r, Matrix<T> couplings,
                        Index reach = std::numeric_limits<Index>::max() / 2);

// From explicit vectors and their taus.
template <Real T>
Reflectors<T> couple(ConstMatrix<T> vectors, const T* taus, Matrix<T> couplings);

// Overwrites C with QC or QᵀC, for reflections that are stored below a diagonal, as LAPACK's are.
template <Real T>
void apply_packed_q(AnyMatrix packed, std::span<const T> taus, Matrix<T> c, Transpose transpose);

}  // namespace gramian
