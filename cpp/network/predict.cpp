// A block of rows goes through all the layers while it is in the cache.
#include <stdexcept>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "network/activation.hpp"

namespace gramian::network {
namespace {

constexpr Index kBlockRows = 192;

void require_finite(bool finite) {
  if (!finite) throw std::invalid_argument("Input X contains NaN or infinity.");
}

// z += X W
template <Real T>
void add_inputs(Matrix<T> z, const Samples& x, ConstMatrix<T> w) {
  if (x.is_sparse()) {
    require_finite(all_finite(x.values + x.starts[0], x.entries()));
    for (Index i = 0; i < x.rows; ++i) {
      for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e)
        add_scaled(z.at(i, 0), w.at(x.columns[e], 0), w.cols, T(x.values[e]));
    }
    return;
  }
  if (x.dense.holds<T>()) {
    gemm(z, Update::add, x.dense.as<const T>(), w);
  } else {
    const ScratchMatrix<T> converted(x.rows, x.cols);
    copy<T>(x.dense, converted);
    gemm<T>(z, Update::add, converted.view(), w);
  }
  // Whatever is not finite in a row spoils all of its sums.
  if (!is_finite(z.col(0))) require_finite(is_finite(x.dense));
}

}  // namespace

template <Real T>
void predict(const Architecture& net, const Samples& x, std::span<const T* const> weights,
             std::span<const T* const> biases, Matrix<T> outputs) {
  const Index widest = *std::max_element(net.sizes.begin() + 1, net.sizes.end());
  const auto block = [&](Index begin, Index end) {
    const Index rows = end - begin;
    const ScratchMatrix<T> even(rows, widest), odd(rows, widest);
    Matrix<T> a;
    for (Index l = 0; l < net.layers(); ++l) {
      const bool is_last = l + 1 == net.layers();
      const ConstMatrix<T> w = as_rows(weights[l], net.sizes[l], net.sizes[l + 1]);
      const Matrix<T> z =
          is_last ? outputs.row_range(begin, end) : (l % 2 ? odd : even).left(w.cols);
      for (Index i = 0; i < rows; ++i) std::copy_n(biases[l], w.cols, z.at(i, 0));
      l == 0 ? add_inputs(z, x.row_range({begin, end}), w) : gemm<T>(z, Update::add, a, w);
      activate(is_last ? net.output : net.hidden, a = z);
    }
    checkpoint();
  };
  if (x.rows <= kBlockRows) return block(0, x.rows);
  parallel_ranges(x.rows, kBlockRows, 4 * double(x.rows) * double(net.parameters()), block);
}

template void predict(const Architecture&, const Samples&, std::span<const float* const>,
                      std::span<const float* const>, Matrix<float>);
template void predict(const Architecture&, const Samples&, std::span<const double* const>,
                      std::span<const double* const>, Matrix<double>);

}  // namespace gramian::network
