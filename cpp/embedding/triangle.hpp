// A symmetric matrix as an operator that reads only the lower triangle, which halves the traffic.
#pragma once

#include "iterative/operator.hpp"

namespace gramian {

class TriangleOperator final : public LinearOperator {
 public:
  // With `is_centred` it is H A H, where H = I - 11ᵀ/n. The rows must be contiguous.
  TriangleOperator(ConstMatrix<double> a, bool is_centred);

  void apply(Transpose, const double* x, double* y) override;

 private:
  const ConstMatrix<double> a_;
  const bool is_centred_;
  List<Index> borders_;  // of bands of rows with equal areas
  Vector centred_, partial_;
};

// Turns the lower triangle of A into that of H A H, given the means of the rows of A.
void centre_triangle(Matrix<double> a, const double* means);

}  // namespace gramian
