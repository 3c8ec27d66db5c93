#include "similarity/band.hpp"

#include <stdexcept>

#include "blas/rows.hpp"

namespace gramian {
namespace {

[[noreturn]] void refuse(const double* row, Index n) {
  if (!all_finite(row, n)) throw std::invalid_argument("Input contains NaN or infinity.");
  throw std::invalid_argument(
      "Input contains a value too large to square; divide it by a power of ten.");
}

// Scales a row to unit length if the kernel asks for that, and returns its size.
double prepare_row(const Kernel& kernel, double* row, Index n) {
  if (kernel.has_unit_rows()) {
    const double length = norm(row, n);
    if (!(length <= kLargest<double>)) refuse(row, n);
    for_each_vector<double>(0, length > 0 ? n : 0, [&](Index j, auto lanes) {
      lanes.store(row + j, lanes.load(row + j) / length);
    });
    return 1;
  }
  const double size = kernel.measure() == Measure::magnitudes ? sum_abs(row, n) : dot(row, row, n);
  if (!(size <= kLargest<double> / 4)) refuse(row, n);
  return size;
}

Index count_entries(const Selection& samples) {
  const Samples& x = samples.x;
  if (!x.is_sparse()) return samples.size() * x.cols;
  Index count = 0;
  for (Index i = 0; i < samples.size(); ++i)
    count += x.starts[samples[i] + 1] - x.starts[samples[i]];
  return count;
}

}  // namespace

DenseBand::DenseBand(const Kernel& kernel, const Selection& samples, Values origin)
    : rows(samples.size(), samples.x.cols), sizes(samples.size()) {
  if (samples.chosen.empty()) samples.x.load(0, rows);
  const Samples& x = samples.x;
  const bool is_plain = !x.is_sparse() && x.dense.holds<double>() && x.dense.col_stride == 1;
  for (Index i = 0; i < std::ssize(samples.chosen); ++i) {
    if (x.is_sparse()) {
      double* const row = rows.at(i, 0);
      std::fill_n(row, x.cols, 0.0);
      for (Index e = x.starts[samples[i]], end = x.starts[samples[i] + 1]; e < end; ++e)
        row[x.columns[e]] = x.values[e];
    } else if (is_plain) {
      std::copy_n(x.dense.as<const double>().at(samples[i], 0), x.cols, rows.at(i, 0));
    } else {
      x.load(samples[i], rows.row(i));
    }
  }
  for (Index i = 0; i < rows.rows && !origin.empty(); ++i)
    add_scaled(rows.at(i, 0), origin.data(), rows.cols, -1.0);
  for (Index i = 0; i < rows.rows; ++i) sizes[i] = prepare_row(kernel, rows.at(i, 0), rows.cols);
}

SparseBand::SparseBand(const Kernel& kernel, const Selection& samples)
    : starts(samples.size() + 1),
      columns(count_entries(samples)),
      values(std::ssize(columns)),
      sizes(samples.size()) {
  const Samples& x = samples.x;
  Index end = starts[0] = 0;
  for (Index i = 0; i < samples.size(); ++i) {
    if (x.is_sparse()) {
      const Index first = x.starts[samples[i]], count = x.starts[samples[i] + 1] - first;
      std::copy_n(x.columns + first, count, columns.data() + end);
      std::copy_n(x.values + first, count, values.data() + end);
      end += count;
    } else {
      double* const row = values.data() + end;
      x.load(samples[i], as_rows(row, 1, x.cols));
      for (Index j = 0; j < x.cols; ++j) {
        columns[end] = std::int32_t(j), values[end] = row[j];
        end += row[j] != 0;
      }
    }
    starts[i + 1] = end;
    sizes[i] = prepare_row(kernel, values.data() + starts[i], end - starts[i]);
  }
}

void kernel_diagonal(const Kernel& kernel, const Samples& x, double* diagonal) {
  const bool is_product = kernel.measure() == Measure::product;
  parallel_ranges(x.rows, 64, kWorkPerEntry * double(x.entries()), [&](Index begin, Index end) {
    const auto record = [&](Index i, const double* row, Index n) {
      diagonal[begin + i] = is_product ? dot(row, row, n) : 0;
    };
    if (x.is_sparse()) {
      const SparseBand band(kernel, x.row_range({begin, end}));
      for (Index i = 0; i < end - begin; ++i)
        record(i, band.values.data() + band.starts[i], band.starts[i + 1] - band.starts[i]);
    } else {
      const DenseBand band(kernel, x.row_range({begin, end}), {});
      for (Index i = 0; i < end - begin; ++i) record(i, band.rows.at(i, 0), x.cols);
    }
    const Matrix<double> part = as_rows(diagonal + begin, 1, end - begin);
    kernel.evaluate(part, part);
  });
}

}  // namespace gramian
