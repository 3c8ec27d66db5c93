#include "similarity/matrix.hpp"

#include "blas/rows.hpp"
#include "similarity/columns.hpp"

namespace gramian {
namespace {

// The largest magnitude, or any that is safe to square.
double leading_magnitude(const Samples& x) {
  if (x.is_sparse()) return max_abs(x.values, x.entries());
  const Scratch<double> row(x.cols);
  double largest = 0;
  for (Index i = 0; i < x.rows && largest < 1e-100; ++i) {
    x.load(i, as_rows(row.data(), 1, x.cols));
    largest = std::max(largest, max_abs(row.data(), x.cols));
  }
  return largest;
}

}  // namespace

void kernel_matrix(const Kernel& kernel, const Samples& x, const Samples* y, AnyMatrix out) {
  if (kernel.kind == KernelKind::euclidean) {
    const double size = std::max(leading_magnitude(x), y ? leading_magnitude(*y) : 0);
    if (size < 1) require_squarable(size, true);
  }
  y ? KernelColumns(kernel, *y).fill(x, out) : KernelColumns(kernel, x).fill_symmetric(x, out);
}

}  // namespace gramian
