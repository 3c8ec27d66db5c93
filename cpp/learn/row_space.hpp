// Wide, dense data as X = L Qᵀ, where L is square and Q has orthonormal columns. Coefficients Q v
// have the length of v and the scores L v.
#pragma once

#include <optional>

#include "data/samples.hpp"
#include "factor/qr.hpp"

namespace gramian {

class RowSpace {
 public:
  // Of the rows `kept`, which ascend. `means` are subtracted from the columns, if there are any.
  // The model must then have an intercept.
  RowSpace(const Samples& x, std::span<const Index> kept, Values means);

  ConstMatrix<double> coordinates() const { return l_.view(); }
  void project(ConstMatrix<double> w, Matrix<double> v) const;  // v = Qᵀ w
  void expand(ConstMatrix<double> v, Matrix<double> w) const;   // w = Q v

 private:
  ScratchMatrix<double> room_, l_;
  Matrix<double> rows_;
  Couplings<double> couplings_;
  std::optional<Reflectors<double>> q_;  // without it, Q is Xᵀ L⁻ᵀ
};

}  // namespace gramian
