// Operators that are made from others.
#pragma once

#include "iterative/operator.hpp"

namespace gramian {

// A less `means` from each row, as a correction of rank one.
std::unique_ptr<LinearOperator> centred(std::unique_ptr<LinearOperator> a, const double* means);

// A times a power of two that makes its fourth power safe to form. One product finds the factor,
// which is 1 for any ordinary matrix.
class Rescaled final : public StreamedOperator {
 public:
  // Throws NotFinite.
  explicit Rescaled(LinearOperator& a);

  double stream(Transpose t, const double* x, Visit visit, double* image = nullptr) override;
  void apply(Transpose t, const double* x, double* y) override;

  double factor() const { return factor_; }

 private:
  LinearOperator& a_;
  double factor_ = 1;
};

// BᵀB, where B is A or Aᵀ.
class GramOperator final : public LinearOperator {
 public:
  GramOperator(LinearOperator& a, Transpose t)
      : LinearOperator(a.width(t), a.width(t), 2 * a.cost), a_(a), t_(t) {}

  void apply(Transpose, const double* x, double* y) override {
    a_.stream(t_, x, [](Range, double*) { return 0.0; }, y);
  }

 private:
  LinearOperator& a_;
  const Transpose t_;
};

}  // namespace gramian
