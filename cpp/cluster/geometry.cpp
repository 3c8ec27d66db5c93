#include "cluster/geometry.hpp"

#include "blas/copy.hpp"
#include "cluster/metric.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {
namespace {

// A centre of a greater size would overflow float32, and is farther than this from every row.
constexpr double kFar = 0x1p110;

double middle(double a, double b, double c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

template <Metric M, Real T>
double between(const T* row, const double* centre, Index n, double scale) {
  Vec<double> sum(0), other(0);
  for_each_widened(row, n, [&](Index c, Vec<double> entries, auto lanes) {
    sum = std::exchange(other, add_term<M>(sum, (entries - lanes.load(centre + c)) * scale));
  });
  return xsimd::reduce_add(sum + other);
}

template <Real T>
double between(Metric metric, const T* row, const double* centre, Index n, double scale) {
  return with_metric(metric, [&]<Metric M>() { return between<M>(row, centre, n, scale); });
}

Index sparse_stride(Index count) {
  return count < kLanes<float> ? Index(std::bit_ceil(std::size_t(count)))
                               : round_up(count, kLanes<float>);
}

}  // namespace

PlainRows::PlainRows(const Samples& given) : Samples(given) {
  if (is_sparse() || (dense.is_one_run() && (dense.holds<float>() || dense.holds<double>())))
    return;
  const Dtype dtype = dense.holds<float>() ? Dtype::float32 : Dtype::float64;
  dense = {copy_.emplace(rows, cols * item_size(dtype)).bytes(), dtype, rows, cols, cols, 1};
  parallel_rows(rows, cols, [&](Index begin, Index end) {
    copy_out(given.dense.row_range(begin, end), dense.row_range(begin, end));
  });
}

Frame::Frame(const Samples& x, bool is_centred) : origin(x.cols * ceil_div(256, x.cols)) {
  if (x.is_sparse()) {
    scale = unit_scale(max_abs(x.values + x.starts[0], std::min<Index>(x.entries(), 256)));
    return;
  }
  if (!is_centred) {
    const Scratch<double> row(x.cols);
    x.load(x.rows / 2, as_rows(row.data(), 1, x.cols));
    scale = unit_scale(max_abs(row.data(), x.cols));
    return;
  }
  // The median of three medians, which no few wild rows can move.
  const ScratchMatrix<double> few(9, x.cols);
  for (Index i = 0; i < 9; ++i) x.load((2 * i + 1) * x.rows / 18, few.row(i));
  double reach = 0;
  for (Index c = 0; c < x.cols; ++c) {
    const auto third = [&](Index i) { return middle(few(i, c), few(i + 3, c), few(i + 6, c)); };
    origin[c] = middle(third(0), third(1), third(2));
    for (Index i = 0; i < 9; ++i) reach = std::max(reach, std::abs(few(i, c) - origin[c]));
  }
  for (Index c = x.cols; c < std::ssize(origin); ++c) origin[c] = origin[c - x.cols];
  scale = unit_scale(reach > 0 ? reach : max_abs(origin.data(), x.cols));
}

Centres::Centres(const Samples& x, const Frame& frame_, Metric metric_, Index count_)
    : frame(frame_),
      metric(metric_),
      count(count_),
      cols(x.cols),
      stride(x.is_sparse() ? sparse_stride(count) : 0),
      rough(count * cols + kLanes<float>),
      rough_sizes(count),
      transposed(stride * cols + kLanes<float>),
      exact_(count * cols),
      sizes_(count) {
  // Loads may pass the end by a vector.
  for (const std::span<float> all : {rough.last(kLanes<float>), transposed.last(kLanes<float>)}) {
    std::ranges::fill(all, 0.0f);
  }
}

Centres::Centres(const Samples& x, const Frame& frame_, Metric metric_,
                 ConstMatrix<double> positions)
    : Centres(x, frame_, metric_, positions.rows) {
  for (Index j = 0; j < count; ++j) place(j, positions.at(j, 0));
  publish();
}

void Centres::place(Index j, const double* position) {
  std::copy_n(position, cols, exact_.data() + j * cols);
  refresh(j);
}

void Centres::place_on_row(Index j, const Samples& x, Index i) {
  x.load(i, as_rows(exact_.data() + j * cols, 1, cols));
  refresh(j);
}

void Centres::refresh(Index j) {
  const double *const from = (*this)[j], *const origin = frame.origin.data();
  sizes_[j] = distance(origin, j);
  rough_sizes[j] = float(std::min(sizes_[j], kFar));
  float* const to = rough.data() + j * cols;
  if (sizes_[j] > kFar) {
    std::fill_n(to, cols, metric == Metric::squared || stride > 0 ? 0 : float(kFar));
    return;
  }
  const double factor = (metric == Metric::squared ? -2 : 1) * frame.scale;
  for (Index c = 0, n = cols; c < n; ++c) to[c] = float((from[c] - origin[c]) * factor);
}

void Centres::publish() {
  if (stride == 0) return;
  constexpr Index kWidth = kLanes<float>;
  const FirstLanes<float> part(std::min(stride, kWidth));
  parallel_ranges(cols, 1024, 40 * double(stride * cols), [&](Index begin, Index end) {
    for (Index c = begin; c < end; c += kWidth) {
      for (Index j = 0; j < count; j += kWidth) {
        Vec<float> block[kWidth];
        repeat<kWidth>(
            [&](int r) { block[r] = load(&rough[std::min(j + r, count - 1) * cols + c]); });
        transpose<float>(block);
        repeat<kWidth>([&](int r) {
          if (c + r < end) part.store(&transposed[(c + r) * stride + j], block[r]);
        });
      }
    }
  });
}

double Centres::distance(const double* point, Index j) const {
  return between(metric, point, (*this)[j], cols, frame.scale);
}

double Centres::distance(const PlainRows& x, Index i, Index j) const {
  if (x.is_sparse()) return sparse_distance(x, i, j);
  return x.read(i, [&](auto* row) { return between(metric, row, (*this)[j], cols, frame.scale); });
}

double Centres::sparse_distance(const Samples& x, Index i, Index j) const {
  const double* const centre = (*this)[j];
  double stored = 0, covered = 0;
  with_metric(metric, [&]<Metric M>() {
    for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
      stored = add_term<M>(stored, (x.values[e] - centre[x.columns[e]]) * frame.scale);
      covered = add_term<M>(covered, centre[x.columns[e]] * frame.scale);
    }
  });
  const double total = stored + (sizes_[j] - covered);
  if (total >= 0x1p-12 * sizes_[j]) return total;
  // The subtraction has cancelled.
  const Scratch<double> row(cols);
  x.load(i, as_rows(row.data(), 1, cols));
  return distance(row.data(), j);
}

Vector cluster_costs(const PlainRows& x, const Centres& centres, const Label* labels) {
  const Index k = centres.count;
  const double work = kWorkPerEntry * double(x.entries() + 8 * x.rows);
  const Index parts = Index(std::clamp(work / kParallelWork * 2, 1.0, 64.0));
  const ScratchMatrix<double> sums(parts, k + kCacheLine / 8);
  parallel_for(parts, work, [&](Index part) {
    double* const own = sums.at(part, 0);
    std::fill_n(own, k, 0.0);
    for (Index i = x.rows * part / parts, end = x.rows * (part + 1) / parts; i < end; ++i) {
      prefetch_row(x, i + 64);
      if (x.weight(i) > 0) own[labels[i]] += x.weight(i) * centres.distance(x, i, labels[i]);
    }
  });
  Vector costs(k);
  for (Index part = 0; part < parts; ++part) add_scaled(costs.data(), sums.at(part, 0), k, 1.0);
  return costs;
}

}  // namespace gramian::cluster
