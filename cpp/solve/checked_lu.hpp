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
#include "solve/solver.hpp"

namespace gramian {

template <Real T>
class CheckedLU final : public Solver<T> {
 public:
  // Also overwrites B with A⁻¹B, which for a few columns costs nothing beside the screen.
  explicit CheckedLU(AnyMatrix a, Matrix<T> b = {});

  Method method() const override { return orthogonal_ ? Method::qr : Method::lu; }
  void solve(Matrix<T> b, Transpose transpose) const override;
  void invert(Matrix<T> inverse) const override;
  // Whether solutions need refinement to be as good as they can be.
  bool needs_refinement() const { return !balanced_; }
  // As factor_lu would leave them, for A itself.
  void write_factors(Matrix<T> factors, std::span<Index> swaps) const;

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
  void answer(Matrix<T> b) const;
  Probe probe(Matrix<T> riders = {}) const;
  Status refactor_scaled();
  Verdict examine(Status status, bool stable);

  AnyMatrix a_;
  ScratchMatrix<T> factors_;
  Scratch<Index> swaps_;
  Scratch<T> row_norms_;
  std::optional<Equilibration<T>> scales_;  // set if the factors are of the scaled matrix
  std::optional<Orthogonal> orthogonal_;
  bool balanced_ = true;  // or else the screen failed, and units may be to blame
};

}  // namespace gramian
