#include "blas/gemv.hpp"

#include "blas/copy.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"
#include "simd/shuffle.hpp"

namespace gramian {
namespace {

constexpr Index kStreams = 8;  // rows or columns of A that are read side by side

// y += sign A x, for contiguous rows: a dot product each.
template <Real T>
void add_by_rows(Matrix<T> y, T sign, ConstMatrix<T> a, const T* x) {
  for (Index i = 0; i < a.rows; i += kStreams) {
    const Index count = std::min(kStreams, a.rows - i);
    const T* row[kStreams];
    Vec<T> sum[kStreams];
    GRAMIAN_UNROLL
    for (Index k = 0; k < kStreams; ++k) {
      row[k] = a.at(i + std::min(k, count - 1), 0);
      sum[k] = Vec<T>(0);
    }
    for_each_vector<T>(0, a.cols, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
      const Vec<T> entries = lanes.load(x + j);
      GRAMIAN_UNROLL
      for (Index k = 0; k < kStreams; ++k)
        sum[k] = mul_add(lanes.load(row[k] + j), entries, sum[k]);
    });
    T dots[kStreams];
    store_sums(dots, sum[0], sum[1], sum[2], sum[3]);
    store_sums(dots + 4, sum[4], sum[5], sum[6], sum[7]);
    for (Index k = 0; k < count; ++k) y(i + k, 0) += sign * dots[k];
  }
}

// y += sign A x, for contiguous columns and a contiguous y.
template <Real T>
void add_by_cols(T* y, T sign, ConstMatrix<T> a, ConstMatrix<T> x) {
  for (Index j = 0; j < a.cols; j += kStreams) {
    with_constant<kStreams>(a.cols - j, [&]<int Count>() {
      const T* col = a.at(0, j);
      Vec<T> factor[Count];
      GRAMIAN_UNROLL
      for (Index k = 0; k < Count; ++k) factor[k] = Vec<T>(sign * x(j + k, 0));
      for_each_vector<T>(0, a.rows, [&](Index i, auto lanes) GRAMIAN_INLINE_LAMBDA {
        Vec<T> sum = lanes.load(col + i) * factor[0];
        GRAMIAN_UNROLL
        for (Index k = 1; k < Count; ++k) {
          sum = mul_add(lanes.load(col + k * a.col_stride + i), factor[k], sum);
        }
        lanes.store(y + i, lanes.load(y + i) + sum);
      });
    });
  }
}

template <Real T>
void add_product(Matrix<T> y, T sign, ConstMatrix<T> a, ConstMatrix<T> x) {
  const bool by_cols = a.row_stride == 1 && a.col_stride != 1;
  if (by_cols && y.row_stride == 1) return add_by_cols(y.data, sign, a, x);
  if (by_cols) {
    const Scratch<T> contiguous(y.rows);
    copy(y, contiguous.column());
    add_by_cols(contiguous.data(), sign, a, x);
    return copy(contiguous.column(), y);
  }
  if (a.has_contiguous_rows()) return add_by_rows(y, sign, a, x.data);
  const ScratchMatrix<T> rows(kStreams, a.cols);
  for (Index i = 0; i < a.rows; i += kStreams) {
    const Index end = std::min(i + kStreams, a.rows);
    copy(a.row_range(i, end), rows.top(end - i));
    add_by_rows<T>(y.row_range(i, end), sign, rows.top(end - i), x.data);
  }
}

}  // namespace

template <Real T>
void gemv(Matrix<T> y, Update update, ConstMatrix<T> a, ConstMatrix<T> x) {
  if (!x.has_contiguous_cols()) {
    const Scratch<T> contiguous(x.rows);
    copy(x, contiguous.column());
    return gemv(y, update, a, contiguous.column());
  }
  if (update == Update::assign) fill(y, 0);
  const T sign = update == Update::subtract ? -1 : 1;
  // These come in runs, so the workers are likely to be awake.
  const double work = 2 * kWorkPerEntry * double(a.size());
  if (work < kParallelWork) return add_product(y, sign, a, x);
  // Short pieces of a column would defeat the hardware's prefetcher.
  const Index pieces = available_threads() * (a.is_column_major() || a.size() < (1 << 20) ? 1 : 4);
  parallel_ranges(a.rows, round_up(ceil_div(a.rows, pieces), 16), work,
                  [&](Index begin, Index end) {
                    add_product(y.row_range(begin, end), sign, a.row_range(begin, end), x);
                  });
}

template void gemv(Matrix<float>, Update, ConstMatrix<float>, ConstMatrix<float>);
template void gemv(Matrix<double>, Update, ConstMatrix<double>, ConstMatrix<double>);

}  // namespace gramian
