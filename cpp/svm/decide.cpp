// A support vector has a coefficient in only the pairs of its own class. So each class's vectors
// are summed on their own, into a column per other class, and a pair adds two of those columns.
#include <numeric>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/tile.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "svm/svc.hpp"

namespace gramian::svm {
namespace {

constexpr Index kBandRows = 96, kBlockCols = round_up(768, kTileCols<double>);
constexpr Index kFewRows = 2;  // for these, packing the support vectors costs more than it saves

// Writes the kernel's values for some rows of X, and the support vectors from `first` on.
using FillBlock = FunctionRef<void(Range rows, Index first, Matrix<double> block)>;

void add_class(const Machines& machines, Index own, ConstMatrix<double> values, Index first,
               Matrix<double> out) {
  const Index classes = std::ssize(machines.counts);
  const ScratchMatrix<double> sums(out.rows, classes - 1);
  multiply(sums.view(), values, machines.coef.col_range(first, first + values.cols).transposed());
  for (Index other = 0; other < classes; ++other) {
    if (other == own) continue;
    const Index pair = pair_number(std::min(own, other), std::max(own, other), classes);
    for (Index i = 0; i < out.rows; ++i) out(i, pair) += sums(i, coef_row(own, other));
  }
}

void decide_in_blocks(const Machines& machines, double work_per_entry, FillBlock fill_block,
                      Matrix<double> out) {
  const Index size = machines.coef.cols;
  const Index height = std::clamp(round_up(out.rows / 16, kTileRows), Index{16}, kBandRows);
  const Index width = out.rows <= height ? kBlockCols * (kBandRows / out.rows) : kBlockCols;
  const double work = out.rows > height ? work_per_entry * double(out.rows) * double(size) : 0;
  parallel_ranges(out.rows, height, work, [&](Index top, Index bottom) {
    const Matrix<double> band = out.row_range(top, bottom);
    for (Index i = 0; i < band.rows; ++i)
      std::copy_n(machines.intercepts, band.cols, band.at(i, 0));
    const ScratchMatrix<double> block(band.rows, std::min(width, size));
    Index own = -1, class_end = 0;
    for (Index left = 0; left < size; left += width, checkpoint()) {
      const Index right = std::min(left + width, size);
      fill_block({top, bottom}, left, block.left(right - left));
      for (Index begin = left, end; begin < right; begin = end) {
        while (class_end <= begin) class_end += machines.counts[++own];
        end = std::min(class_end, right);
        add_class(machines, own, block.col_range(begin - left, end - left), begin, band);
      }
    }
  });
}

double squared_distance(const double* x, const double* y, Index n) {
  return fold_sum<double>(n, [&](Vec<double> sum, Index i, auto lanes) {
    const Vec<double> gap = lanes.load(x + i) - lanes.load(y + i);
    return mul_add(gap, gap, sum);
  });
}

// Measures one sample against support vectors as they lie.
void measure_in_place(bool is_distance, const DenseBand& sample, const Samples& vectors,
                      double* out) {
  const double* const x = sample.rows.data;
  const Index n = vectors.cols;
  if (!vectors.is_sparse()) {
    const ConstMatrix<double> rows = vectors.dense.as<const double>();
    for (Index j = 0; j < rows.rows; ++j)
      out[j] = is_distance ? squared_distance(x, rows.at(j, 0), n) : dot(x, rows.at(j, 0), n);
    return;
  }
  for (Index j = 0; j < vectors.rows; ++j) {
    const Index first = vectors.starts[j], count = vectors.starts[j + 1] - first;
    const double* const values = vectors.values + first;
    out[j] = sparse_dot(values, vectors.columns + first, count, x);
    if (!is_distance) continue;
    const double sizes = sample.sizes[0] + dot(values, values, count);
    if ((out[j] = sizes - 2 * out[j]) >= kCancelled * sizes) continue;
    const Scratch<double> row(n);
    vectors.load(j, as_rows(row.data(), 1, n));
    out[j] = squared_distance(x, row.data(), n);
  }
}

}  // namespace

void decide(const Machines& machines, const Kernel& kernel, const Samples& vectors,
            const Samples& x, Matrix<double> out) {
  const double per_entry = 2 * double(vectors.entries()) / double(vectors.rows) + 64;
  const bool is_readable =
      vectors.is_sparse() || (vectors.dense.holds<double>() && vectors.dense.is_one_run());
  if (x.rows > kFewRows || !is_readable) {
    const KernelColumns columns(kernel, vectors);
    const auto fill_block = [&](Range rows, Index first, Matrix<double> block) {
      columns.fill(x.row_range(rows), block, first);
    };
    return decide_in_blocks(machines, per_entry, fill_block, out);
  }
  const auto fill_block = [&](Range rows, Index first, Matrix<double> block) {
    for (Index i = 0; i < block.rows; ++i) {
      const DenseBand sample(kernel, x.row_range({rows.begin + i, rows.begin + i + 1}), {});
      const double work = kWorkPerEntry * per_entry * double(block.cols);
      parallel_ranges(block.cols, 256, work, [&](Index begin, Index end) {
        measure_in_place(kernel.measure() == Measure::squares, sample,
                         vectors.row_range({first + begin, first + end}), block.at(i, begin));
        const Matrix<double> part = block.block(i, begin, 1, end - begin);
        kernel.evaluate(part, part);
      });
    }
  };
  decide_in_blocks(machines, per_entry, fill_block, out);
}

void decide(const Machines& machines, std::span<const Index> support, AnyMatrix values,
            Matrix<double> out) {
  const auto fill_block = [&](Range rows, Index first, Matrix<double> block) {
    Index numbers[kBandRows];
    std::iota(numbers, numbers + block.rows, rows.begin);
    gather(values, numbers, support.subspan(first), block);
  };
  decide_in_blocks(machines, 4 * kWorkPerEntry, fill_block, out);
}

void count_votes(ConstMatrix<double> decisions, bool confidence, Matrix<double> votes) {
  parallel_rows(votes.rows, decisions.cols, [&](Index top, Index bottom) {
    const Scratch<double> sums(votes.cols);
    fill(votes.row_range(top, bottom), 0);
    for (Index i = top; i < bottom; ++i) {
      std::ranges::fill(sums, 0);
      for (Index a = 0, pair = 0; a < votes.cols; ++a) {
        for (Index b = a + 1; b < votes.cols; ++b) {
          const double decision = decisions(i, pair++);
          ++votes(i, decision > 0 ? a : b);
          sums[a] += decision, sums[b] -= decision;
        }
        if (confidence) votes(i, a) += sums[a] / (3 * (std::abs(sums[a]) + 1));
      }
    }
  });
}

}  // namespace gramian::svm
