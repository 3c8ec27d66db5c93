#include "factor/tall_qr.hpp"

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "factor/lookahead.hpp"
#include "factor/qr.hpp"
#include "simd/tuning.hpp"

namespace gramian {
namespace {

// The rows of an m x n matrix after the first n, in `count` nearly equal parts.
struct Division {
  Index m, n, count;

  Range operator[](Index i) const {
    return {n + (m - n) * i / count, n + (m - n) * (i + 1) / count};
  }
  double work() const { return 2.0 * double(m) * double(n) * double(n + 16); }
  // Where the triangle of part i lies in the stack.
  template <class T>
  Matrix<T> slot(Matrix<T> stack, Index i) const {
    return stack.row_range((i + 1) * n, (i + 2) * n);
  }
};

template <Real T>
void copy_side_by_side(const RowSource<T>& a, const RowSource<T>& b, Index first, Matrix<T> to) {
  a.load(first, to.left(a.cols));
  b.load(first, to.cols_from(a.cols));
}

template <Real T>
void add_column_squares(Matrix<T> a, T* sums) {
  if (a.cols == 1) {
    T parts[4] = {};
    for (Index i = 0; i < a.rows; ++i) parts[i % 4] += a(i, 0) * a(i, 0);
    *sums += (parts[0] + parts[1]) + (parts[2] + parts[3]);
    return;
  }
  for (Index i = 0; i < a.rows; ++i) {
    const T* row = a.at(i, 0);
    for (Index j = 0; j < a.cols; ++j) sums[j] += row[j] * row[j];
  }
}

// Reduces `work`, whose first `n` columns are those of A.
template <Real T>
void reduce(Matrix<T> work, Index n, Index reach, Matrix<T> top, T* leftovers) {
  factor_qr<T>(work, top, Couplings<T>(top.rows), reach);
  add_column_squares(work.rows_from(top.rows).cols_from(n), leftovers);
}

// Block after block is reduced together with the triangle so far. The triangle goes below the
// block, so that the pair is a band and its zeros cost nothing.
template <Real T>
void reduce_segment(const RowSource<T>& a, const RowSource<T>& b, Range rows, Matrix<T> top,
                    T* leftovers) {
  const Index n = a.cols, blocks = ceil_div(rows.size(), tuning::tall_block_rows<T>(n));
  const Index step = round_up(ceil_div(rows.size(), blocks), kLanes<T>);
  const ScratchMatrix<T> work(step + n, top.cols);
  fill(top, 0);
  for (Index begin = rows.begin; begin < rows.end; begin += step) {
    const Index height = std::min(step, rows.end - begin);
    copy_side_by_side(a, b, begin, work.top(height));
    copy(top, work.row_range(height, height + n));
    reduce(work.top(height + n), n, height, top, leftovers);
    checkpoint();
  }
}

// A power of two, so that the parts spread evenly over most thread counts.
Index even_count(Index most) {
  return Index(std::bit_floor(std::uint64_t(std::max<Index>(most, 1))));
}

}  // namespace

template <Real T>
void reduce_rows(const RowSource<T>& a, const RowSource<T>& b, Matrix<T> top, T* leftovers) {
  const Index m = a.rows, n = a.cols, k = b.cols;
  std::fill_n(leftovers, k, T{0});
  const Index block = tuning::tall_block_rows<T>(n);
  if (n == 0 || m < std::max(2 * block, 6 * n)) {
    const ScratchMatrix<T> work(m, n + k);
    copy_side_by_side<T>(a, b, 0, work);
    return reduce<T>(work, n, m, top, leftovers);
  }

  const Index fit_in_memory = (Index{8} << 20) / (top.size() * Index(sizeof(T)));
  const Division segments{
      m, n, even_count(std::min({m / std::max(block, 16 * n), fit_in_memory, Index{64}}))};
  const ScratchMatrix<T> stack((segments.count + 1) * n, n + k), sums(segments.count, k);
  fill<T>(sums, 0);
  copy_side_by_side(a, b, 0, stack.top(n));
  parallel_for(segments.count, segments.work(), [&](Index i) {
    reduce_segment(a, b, segments[i], segments.slot<T>(stack, i), sums.at(i, 0));
  });
  reduce<T>(stack, n, stack.rows, top, leftovers);
  for (Index i = 0; i < sums.rows; ++i) {
    for (Index j = 0; j < k; ++j) leftovers[j] += sums(i, j);
  }
}

// A block's vectors wait in its own rows of Q. Its part of the stack's Q is again a triangle.
template <Real T>
void factor_qr_explicitly(AnyMatrix a, Matrix<T> q, Matrix<T> r) {
  const Index m = a.rows, n = a.cols;
  const Index block = std::max(tuning::tall_block_rows<T>(n), 16 * n);
  if (n == 0 || q.cols != n || m < 2 * block) {
    const ScratchMatrix<T> work(m, n);
    const Couplings<T> couplings(r.rows);
    copy<T>(a, work);
    return factor_qr<T>(work, r, couplings).form_q(q);
  }

  const Division blocks{m, n, round_down(m / block, 2)};
  const ScratchMatrix<T> stack((blocks.count + 1) * n, n), couplings(stack.rows, coupling_width(n));
  copy(a.row_range(0, n), stack.top(n));
  const auto for_each_block = [&](const auto& task) {
    const Index step = ceil_div(blocks.count, 32);
    parallel_ranges(blocks.count, step, blocks.work(), [&](Index first, Index last) {
      for (Index i = first; i < last; ++i, checkpoint()) {
        const Range rows = blocks[i];
        task(i, rows, ScratchMatrix<T>(rows.size(), n).view());
      }
    });
  };
  for_each_block([&](Index i, Range rows, Matrix<T> v) {
    copy(a.row_range(rows.begin, rows.end), v);
    factor_qr(v, blocks.slot<T>(stack, i), blocks.slot<T>(couplings, i));
    copy(v, q.row_range(rows.begin, rows.end));
  });

  const ScratchMatrix<T> stack_q(stack.rows, n);
  factor_qr_explicitly<T>(stack.view(), stack_q, r);
  copy(stack_q.top(n), q.top(n));
  for_each_block([&](Index i, Range rows, Matrix<T> v) {
    const Matrix<T> part = q.row_range(rows.begin, rows.end);
    copy(part, v);
    fill(part.rows_from(n), 0);
    copy(blocks.slot<T>(stack_q, i), part.top(n));
    Reflectors<T>{v, blocks.slot<T>(couplings, i)}.expand(part);
  });
}

#define GRAMIAN_INSTANTIATE(T)                                                        \
  template void reduce_rows(const RowSource<T>&, const RowSource<T>&, Matrix<T>, T*); \
  template void factor_qr_explicitly(AnyMatrix, Matrix<T>, Matrix<T>);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
