#include "lowrank/factors.hpp"

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "core/thread_pool.hpp"
#include "data/samples.hpp"

namespace gramian::lowrank {

void factor_gram(ConstMatrix<double> u, Matrix<double> g) {
  const Index k = u.cols;
  const double work = double(u.rows) * double(k * k);
  const Index parts = segment_count(work, k * k);
  Vector sums(parts * k * k);
  const auto sum_of = [&](Index part) { return as_rows(&sums[part * k * k], k, k); };
  parallel_for(parts, work, [&](Index part) {
    const auto rows = u.row_range(u.rows * part / parts, u.rows * (part + 1) / parts);
    multiply(sum_of(part), rows.transposed(), rows, Part::lower);
  });
  for (Index i = 0; i < k; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double sum = 0;
      for (Index part = 0; part < parts; ++part) sum += sum_of(part)(i, j);
      g(i, j) = g(j, i) = sum;
    }
  }
}

void transform_factor(Matrix<double> u, ConstMatrix<double> t) {
  parallel_ranges(u.rows, 192, 2 * double(u.rows) * double(t.size()), [&](Index begin, Index end) {
    const ScratchMatrix<double> turned(end - begin, u.cols);
    multiply<double>(turned, u.row_range(begin, end), t);
    copy<double>(turned, u.row_range(begin, end));
  });
}

}  // namespace gramian::lowrank
