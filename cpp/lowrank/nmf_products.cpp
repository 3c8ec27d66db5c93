#include "lowrank/nmf_products.hpp"

#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::nmf {
namespace {

// A row's sums stay in registers, in two chains to hide the latency.
template <int Vectors>
void multiply_sparse(Matrix<double> product, const Samples& x, ConstMatrix<double> b) {
  for (Index i = 0; i < x.rows; ++i) {
    Vec<double> even[Vectors], odd[Vectors];
    repeat<Vectors>([&](int v) { even[v] = odd[v] = 0; });
    const auto add = [&](Index e, Vec<double>* sums) GRAMIAN_INLINE_LAMBDA {
      const double* const row = b.data + x.columns[e] * b.row_stride;
      const Vec<double> value(x.values[e]);
      repeat<Vectors>(
          [&](int v) { sums[v] = mul_add(value, load(row + v * kLanes<double>), sums[v]); });
    };
    Index e = x.starts[i];
    for (const Index end = x.starts[i + 1]; e + 2 <= end; e += 2) add(e, even), add(e + 1, odd);
    if (e < x.starts[i + 1]) add(e, even);
    repeat<Vectors>([&](int v) { store(product.at(i, v * kLanes<double>), even[v] + odd[v]); });
  }
}

}  // namespace

void multiply_samples(Matrix<double> product, const Samples& x, ConstMatrix<double> b) {
  if (!x.is_sparse()) return multiply(product, x.dense.as<double>(), b);
  constexpr int kMost = 6;
  for (Index j = 0; j < b.cols; j += kMost * kLanes<double>) {
    with_constant<kMost>((b.cols - j) / kLanes<double>, [&]<int Vectors>() {
      multiply_sparse<Vectors>(product.cols_from(j), x, b.cols_from(j));
    });
  }
}

void multiply_deep(Matrix<double> product, ConstMatrix<double> a, ConstMatrix<double> b,
                   Index depth) {
  const double work = 2 * double(a.size()) * double(b.cols);
  const Index most = std::min(a.cols / (8 * b.cols), Index(work / kParallelWork * 2));
  const Index parts = Index(std::bit_floor(std::uint64_t(std::clamp<Index>(most, 1, 16))));
  const Scratch<double> others((parts - 1) * product.size());
  parallel_for(parts, work, [&](Index p) {
    const Matrix<double> sum =
        p ? as_rows(&others[(p - 1) * product.size()], product.rows, product.cols) : product;
    const Index begin = a.cols * p / parts, end = a.cols * (p + 1) / parts;
    for (Index first = begin; first < end; first += depth) {
      const Index last = std::min(first + depth, end);
      gemm(sum, first == begin ? Update::assign : Update::add, a.col_range(first, last),
           b.row_range(first, last));
    }
    if (parts > 1) checkpoint();
  });
  for (Index p = 1; p < parts; ++p)
    add_scaled(product.data, &others[(p - 1) * product.size()], product.size(), 1.0);
}

}  // namespace gramian::nmf
