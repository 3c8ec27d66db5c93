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

// With fewer columns, float64 sums cost little beside storing the result.
constexpr Index kSingleDepth = 32;

bool is_dense_single(const Samples& x) { return !x.is_sparse() && x.dense.holds<float>(); }

void prepare_single(const Kernel& kernel, const Samples& x, Matrix<float> prepared) {
  parallel_ranges(x.rows, 32, kWorkPerEntry * double(x.entries()), [&](Index begin, Index end) {
    const DenseBand band(kernel, x.row_range({begin, end}), {});
    copy(band.rows.view(), prepared.row_range(begin, end));
  });
}

// Products of float32 samples are summed in float32, as NumPy's are. Distances never are.
void single_products(const Kernel& kernel, const Samples& x, const Samples* y, Matrix<float> out) {
  const ScratchMatrix<float> left(x.rows, x.cols), right(y ? y->rows : 0, x.cols);
  prepare_single(kernel, x, left);
  if (y) prepare_single(kernel, *y, right);
  multiply<float>(out, left, (y ? right : left).transposed(), y ? Part::all : Part::lower);
  if (kernel.kind != KernelKind::linear) {
    parallel_rows(out.rows, out.cols, [&](Index begin, Index end) {
      const Scratch<double> scratch(out.cols);
      for (Index i = begin; i < end; ++i) {
        const Matrix<double> row = as_rows(scratch.data(), 1, y ? out.cols : i + 1);
        copy(out.row(i).left(row.cols), row);
        kernel.evaluate(row, row);
        copy(row, out.row(i).left(row.cols));
      }
    });
  }
  if (!y) mirror_lower(out);
}

// For a few queries, preparing Y would be most of the work, so the two change places.
bool is_query(const Samples& x, const Samples& y) {
  return x.rows <= 16 && y.rows > 4 * x.rows && y.entries() >= 32 * y.rows &&
         x.is_sparse() == y.is_sparse();
}

}  // namespace

void kernel_matrix(const Kernel& kernel, const Samples& x, const Samples* y, AnyMatrix out) {
  if (kernel.kind == KernelKind::euclidean) {
    const double size = std::max(leading_magnitude(x), y ? leading_magnitude(*y) : 0);
    if (size < 1) require_squarable(size, true);
  }
  if (y && is_query(x, *y)) return KernelColumns(kernel, x).fill(*y, out.transposed());
  if (out.holds<float>() && kernel.measure() == Measure::product && x.cols >= kSingleDepth &&
      is_dense_single(x) && (!y || is_dense_single(*y)))
    return single_products(kernel, x, y, out.as<float>());
  y ? KernelColumns(kernel, *y).fill(x, out) : KernelColumns(kernel, x).fill_symmetric(x, out);
}

void kernel_product(const Kernel& kernel, const Samples& x, const Samples& y,
                    ConstMatrix<double> coef, AnyMatrix out) {
  if (!is_query(x, y)) return KernelColumns(kernel, y).apply(x, coef, out);
  const ScratchMatrix<double> values(x.rows, y.rows), sums(x.rows, coef.cols);
  KernelColumns(kernel, x).fill(y, values.transposed());
  multiply<double>(sums, values, coef);
  copy_out(sums.view(), out);
}

}  // namespace gramian
