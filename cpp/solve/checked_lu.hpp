// An LU factorization that can be trusted, or that says why not.
//
// Nearly every matrix passes the screen and costs O(n²) more than plain LU. One that fails it is
// scaled and factored again if that can help; if elimination is still unstable, QR takes over; and
// then its condition is estimated.
#pragma once

#include <optional>

#include "factor/condition.hpp"
#include "factor/lu.hpp"
#include "factor/qr.hpp"
#include "solve/verdict.hpp"

namespace gramian {

template <Real T>
class CheckedLU {
 public:
  // Also overwrites B with A⁻¹B, which for a few columns costs nothing beside the screen.
  explicit CheckedLU(AnyMatrix a, Matrix<T> b = {});

  Verdict verdict() const { return verdict_; }
  // Both give NaN where the verdict has no answer.
  void solve(Matrix<T> b, Transpose transpose = Transpose::no) const;
  void invert(Matrix<T> inverse) const;

 private:
  struct Probe {
    bool stable, tame;
    bool passed() const { return stable && tame; }
  };
  struct Orthogonal {
    explicit Orthogonal(Matrix<T> a)
        : r(a.rows, a.rows), couplings(a.rows), q(factor_qr<T>(a, r, couplings)) {}
    ScratchMatrix<T> r;
    Couplings<T> couplings;
    Reflectors<T> q;
  };

  void load();
  Probe probe(Matrix<T> riders = {}) const;
  Verdict examine(Status status, bool stable);

  AnyMatrix a_;
  ScratchMatrix<T> factors_;
  Scratch<Index> swaps_;
  Scratch<T> row_norms_;
  std::optional<Equilibration<T>> scales_;  // set if the factors are of the scaled matrix
  std::optional<Orthogonal> orthogonal_;
  Verdict verdict_;
};

}  // namespace gramian
