#include "data/samples.hpp"

#include <stdexcept>

#include "blas/rows.hpp"
#include "core/cancellation.hpp"

namespace gramian {
namespace {

constexpr const char* kTooLarge =
    "Input X contains a value too large to square; divide that column by a power of ten.";

// Sums of differences from `origin` in units of 1 / `factor`, which neither cancel nor overflow.
struct Frame {
  Vector origin, factor;
};

Frame frame_of_dense(const Samples& x) {
  Frame frame{Vector(x.cols), Vector(x.cols)};
  const auto heaviest = x.weights ? std::max_element(x.weights, x.weights + x.rows) - x.weights : 0;
  x.load(heaviest, as_rows(frame.origin.data(), 1, x.cols));
  // Most data needs no factor, and wide data should not pay for one.
  for (Index j = 0; j < x.cols; ++j) {
    const double size = std::abs(frame.origin[j]);
    frame.factor[j] = size > 1e-50 && size < 1e50 ? 1 : unit_scale(size);
  }
  return frame;
}

void add_dense(const Samples& x, const Frame& frame, Range rows, double* sums, double* squares) {
  const double *origin = frame.origin.data(), *factor = frame.factor.data();
  visit_rows<double>(x.dense, rows.begin, rows.end, [&](Index i, const double* row) {
    const Vec<double> weight(x.weight(i));
    for (Index j = 0; j < x.cols; j += kLanes<double>) {
      // The sums are padded, since a masked store would stall the next row's load.
      const FirstLanes<double> lanes(std::min(kLanes<double>, x.cols - j));
      prefetch(row + j + 512);
      const Vec<double> d = (lanes.load(row + j) - lanes.load(origin + j)) * lanes.load(factor + j);
      store(sums + j, mul_add(weight, d, load(sums + j)));
      store(squares + j, mul_add(weight * d, d, load(squares + j)));
    }
  });
}

void summarize_dense(const Samples& x, ColumnSummary& summary) {
  const Frame frame = frame_of_dense(x);
  const Index parts = segment_count(kWorkPerEntry * double(x.entries()), 2 * x.cols);
  const ScratchMatrix<double> sums(2 * parts, round_up(x.cols, 8));
  fill<double>(sums, 0);
  run_on_pool(parts, [&](Index k) {
    add_dense(x, frame, {x.rows * k / parts, x.rows * (k + 1) / parts}, sums.at(2 * k, 0),
              sums.at(2 * k + 1, 0));
  });
  for (Index k = 2; k < sums.rows; ++k) add_scaled(sums.at(k % 2, 0), sums.at(k, 0), x.cols, 1.0);
  for (Index j = 0; j < x.cols; ++j) {
    const double offset = sums(0, j) / summary.weight;
    summary.mean[j] = frame.origin[j] + offset / frame.factor[j];
    summary.deviation[j] =
        std::sqrt(std::max(sums(1, j) / summary.weight - offset * offset, 0.0)) / frame.factor[j];
  }
}

void summarize_sparse(const Samples& x, ColumnSummary& summary) {
  // A column's first entry is its frame.
  struct Column {
    double origin, weight, sum, squares;
  };
  List<Column> columns(x.cols);
  for (Index i = 0; i < x.rows; checkpoint_at(++i)) {
    const double weight = x.weight(i);
    for (Index k = x.starts[i]; k < x.starts[i + 1]; ++k) {
      Column& c = columns[x.columns[k]];
      c.origin = c.weight == 0 ? x.values[k] : c.origin;
      const double d = x.values[k] - c.origin;
      c.weight += weight;
      c.sum += weight * d;
      c.squares += weight * d * d;
    }
  }
  double largest = 0;
  for (const Column& c : columns)
    largest = std::max({largest, std::abs(c.origin), std::abs(c.sum)});
  if (largest < 1) require_squarable(largest, true);
  for (Index j = 0; j < x.cols; ++j) {
    const Column& c = columns[j];
    const double share = summary.presence[j] = c.weight / summary.weight;
    const double offset = c.sum / std::max(c.weight, 1e-300), stored = c.origin + offset;
    const double within = std::max(c.squares / summary.weight - share * offset * offset, 0.0);
    summary.mean[j] = share * stored;
    summary.deviation[j] = std::sqrt(within + share * (1 - share) * stored * stored);
  }
}

}  // namespace

void require_squarable(double size, bool from_below) {
  if (size > 1e150) throw std::invalid_argument(kTooLarge);
  if (from_below && size > 0 && size < 1e-150)
    throw std::invalid_argument("Input X is too small to square; multiply it by a power of ten.");
}

Index segment_count(double work, Index result_size) {
  const double most = std::min({work / kParallelWork * 2, work / (400 * double(result_size + 1)),
                                0x1p21 / double(result_size + 1), 32.0});
  return Index(std::bit_floor(std::uint64_t(std::max(most, 1.0))));
}

void Samples::load(Index first, Matrix<double> block) const {
  if (!is_sparse()) return copy(dense.row_range(first, first + block.rows), block);
  fill(block, 0);
  for (Index i = 0; i < block.rows; ++i) {
    for (Index k = starts[first + i]; k < starts[first + i + 1]; ++k)
      block(i, columns[k]) = values[k];
  }
}

void Samples::predict(ConstMatrix<double> coef, const double* intercept,
                      Matrix<double> scores) const {
  parallel_rows(rows, entries() / std::max<Index>(rows, 1) * coef.rows + 1,
                [&](Index begin, Index end) {
                  for (Index i = begin; i < end; ++i) {
                    for (Index c = 0; c < coef.rows; ++c) {
                      double sum = intercept[c];
                      for (Index k = starts ? starts[i] : 0; starts && k < starts[i + 1]; ++k)
                        sum += values[k] * coef(c, columns[k]);
                      scores(i, c) = is_sparse() ? sum : -sum;
                    }
                  }
                  if (is_sparse()) return;
                  const Matrix<double> part = scores.row_range(begin, end);
                  subtract_any_product(part, dense.row_range(begin, end), coef.transposed());
                  scale(part.data, part.size(), -1.0);
                });
}

ColumnSummary::ColumnSummary(const Samples& x)
    : mean(x.cols), deviation(x.cols), presence(x.cols, 1) {
  // Summed as a full column's weight is, so that their ratio is exactly 1.
  for (Index i = 0; x.weights && i < x.rows; ++i) weight += x.weights[i];
  if (!x.weights) weight = double(x.rows);
  if (!(weight > 0))
    throw std::invalid_argument("Sample weights must contain at least one non-zero number.");
  x.is_sparse() ? summarize_sparse(x, *this) : summarize_dense(x, *this);
  if (all_finite(mean.data(), x.cols) && all_finite(deviation.data(), x.cols)) return;
  const bool finite = x.is_sparse() ? all_finite(x.values, x.entries()) : is_finite(x.dense);
  throw std::invalid_argument(finite ? kTooLarge : "Input X contains NaN or infinity.");
}

void ColumnSummary::merge(const ColumnSummary& other) {
  const double share = other.weight / (weight += other.weight);
  for (std::size_t j = 0; j < mean.size(); ++j) {
    const double gap = other.mean[j] - mean[j];
    deviation[j] = std::sqrt((1 - share) * (deviation[j] * deviation[j] + share * gap * gap) +
                             share * other.deviation[j] * other.deviation[j]);
    mean[j] += share * gap;
    presence[j] += share * (other.presence[j] - presence[j]);
  }
}

double ColumnSummary::root_mean_square(Index j) const {
  const double squares = mean[j] * mean[j] + deviation[j] * deviation[j];
  return squares > 1e-200 && squares < 1e200 ? std::sqrt(squares)
                                             : std::hypot(mean[j], deviation[j]);
}

bool ColumnSummary::varies(Index j) const {
  return deviation[j] > 8 * kEpsilon<double> * std::abs(mean[j]);
}

}  // namespace gramian
