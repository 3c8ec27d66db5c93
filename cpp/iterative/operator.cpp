#include "iterative/operator.hpp"

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "iterative/pieces.hpp"

namespace gramian {

double LinearOperator::stream(Transpose t, const double* x, Visit visit, double* image) {
  product_.resize(std::max(height(t), std::ssize(product_)));
  double* const y = product_.data();
  apply(t, x, y);
  const double sum = sum_pieces(height(t), 3, [&](Range r) { return visit(r, y + r.begin); });
  if (image) apply(opposite(t), y, image);
  return sum;
}

void LinearOperator::apply_block(Transpose t, ConstMatrix<double> x, Matrix<double> y) {
  const Scratch<double> from(x.rows), to(y.rows);
  for (Index j = 0; j < x.cols; ++j, checkpoint()) {
    copy(x.col(j), from.column());
    apply(t, from.data(), to.data());
    copy(to.column(), y.col(j));
  }
}

void StreamedOperator::apply(Transpose t, const double* x, double* y) {
  stream(t, x,
         [&](Range r, double* block) { return std::copy_n(block, r.size(), y + r.begin), 0.0; });
}

}  // namespace gramian
