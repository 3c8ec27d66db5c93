#include "svm/rows.hpp"

#include <stdexcept>

#include "blas/tile.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::svm {
namespace {

// A batch of rows is used while it is in the L2 cache.
constexpr Index kBatchRows = 64, kBatchCols = round_up(768, kTileCols<double>);

Index cached_rows(Index size, double bytes) {
  return Index(std::min(double(size), bytes / sizeof(double) / double(size)));
}

// Without symmetry there is no objective for the steps to lower, and they can go on for ever.
void symmetrize(Matrix<double> gram) {
  constexpr double kMostSkew = 1e-3;
  constexpr Index kBand = 32;  // its mirror image stays in the cache
  double skew = 0, largest = 0;
  for (Index left = 0; left < gram.cols; left += kBand) {
    for (Index i = left; i < gram.rows; ++i) {
      for (Index j = left; j < std::min(left + kBand, i + 1); ++j) {
        skew = std::max(skew, std::abs(gram(i, j) - gram(j, i)));
        largest = std::max(largest, std::abs(gram(i, j)));
        gram(j, i) = gram(i, j);
      }
    }
  }
  if (skew > kMostSkew * largest) {
    throw std::invalid_argument(
        "The kernel matrix is not symmetric. To use its symmetric part, pass (K + K.T) / 2.");
  }
}

}  // namespace

void gather(AnyMatrix values, std::span<const Index> rows, std::span<const Index> cols,
            Matrix<double> out) {
  values.read([&](auto typed) {
    for (Index i = 0; i < out.rows; ++i) {
      for (Index j = 0; j < out.cols; ++j) out(i, j) = double(typed(rows[i], cols[j]));
    }
  });
}

void TrainingKernel::fill(std::span<const Index> samples, Matrix<double> out) const {
  if (kernel) return KernelColumns(*kernel, {x, samples}).fill_symmetric({x, samples}, out);
  gather(x.dense, samples, samples, out);
  symmetrize(out);
}

struct KernelRows::Row {
  Index sample;
  double amount;
  double* slot;  // null if it has no place in the cache
  bool is_known;
};

KernelRows::KernelRows(const TrainingKernel& source, Dual& dual, double cache_bytes)
    : source_(source),
      dual_(dual),
      is_linear_(source.kernel && source.kernel->kind == KernelKind::linear),
      cache_(source.kernel && !is_linear_ ? cached_rows(dual.size(), cache_bytes) : 0, dual.size()),
      slot_of_(dual.size(), -1) {
  if (source.kernel) columns_.emplace(*source.kernel, Selection(source.x, dual.samples));
  // Slots are reused first, so most of a large cache is never touched.
  for (Index slot = cache_.rows; slot-- > 0;) vacant_.push_back(slot);
}

std::vector<KernelRows::Row> KernelRows::locate(std::span<const Change> changes) {
  std::vector<Row> rows;
  for (const auto [i, amount] : changes) {
    Index& slot = slot_of_[i];
    const bool is_known = slot >= 0;
    if (!is_known && dual_.is_free(i) && !vacant_.empty())
      slot = vacant_.back(), vacant_.pop_back();
    rows.push_back({dual_.samples[i], amount, slot >= 0 ? cache_.at(slot, 0) : nullptr, is_known});
  }
  return rows;
}

void KernelRows::subtract(std::span<const Row> rows, Range cols) const {
  const ScratchMatrix<double> batch(kBatchRows, cols.size());
  for (auto begin = rows.begin(), end = begin; begin != rows.end(); begin = end, checkpoint()) {
    Index missing[kBatchRows], count = 0;
    for (; end != rows.end() && count < kBatchRows; ++end) {
      if (!end->is_known) missing[count++] = end->sample;
    }
    const std::span<const Index> samples(missing, count);
    if (columns_) {
      columns_->fill({source_.x, samples}, batch.top(count), cols.begin);
    } else {
      gather(source_.x.dense, samples, std::span(dual_.samples).subspan(cols.begin),
             batch.top(count));
    }
    Index next = 0;
    for (const Row& row : std::span(begin, end)) {
      const double* const values = row.is_known ? row.slot + cols.begin : batch.at(next++, 0);
      add_scaled(&dual_.residuals[cols.begin], values, cols.size(), -row.amount);
      if (!row.is_known && row.slot) std::copy_n(values, cols.size(), row.slot + cols.begin);
    }
  }
}

// A linear kernel needs one row for any number of changes: that of Σ amount xᵢ.
void KernelRows::subtract_through_features(std::span<const Change> changes) const {
  const Samples& x = source_.x;
  const Scratch<double> sum(x.cols, 0), row(x.cols), values(dual_.size());
  for (const auto [i, amount] : changes) {
    const Index sample = dual_.samples[i];
    if (x.is_sparse()) {
      const Index first = x.starts[sample], count = x.starts[sample + 1] - first;
      sparse_add_scaled(sum.data(), x.values + first, x.columns + first, count, amount);
    } else {
      x.load(sample, as_rows(row.data(), 1, x.cols));
      add_scaled(sum.data(), row.data(), x.cols, amount);
    }
  }
  const Samples summed{1, x.cols, as_rows(sum.data(), 1, x.cols)};
  columns_->fill(summed, as_rows(values.data(), 1, dual_.size()));
  add_scaled(dual_.residuals.data(), values.data(), dual_.size(), -1.0);
}

void KernelRows::update_residuals(std::span<const Change> changes) {
  if (is_linear_) return subtract_through_features(changes);
  const std::vector<Row> rows = locate(changes);
  const Index size = dual_.size();
  // Each task looks up the features of sparse rows again, so those get wider ones.
  const Index widest = source_.x.is_sparse() ? 2 * kBatchCols : kBatchCols;
  const Index tasks = round_up(ceil_div(size, widest), 4);
  const Index width = round_up(ceil_div(size, tasks), kTileCols<double>);
  parallel_ranges(size, width, 4 * kWorkPerEntry * double(size) * double(rows.size()),
                  [&](Index begin, Index end) { subtract(rows, {begin, end}); });
  for (const auto [i, amount] : changes) {
    if (slot_of_[i] >= 0 && !dual_.is_free(i)) vacant_.push_back(std::exchange(slot_of_[i], -1));
  }
}

}  // namespace gramian::svm
