#include "similarity/sparse_side.hpp"

#include <numeric>

#include "core/cancellation.hpp"
#include "simd/vec.hpp"

namespace gramian {

SparseSide::SparseSide(const Kernel& kernel, const Selection& y)
    : kernel_(kernel),
      y_(kernel, y),
      starts_(y.x.cols + 2, 0),
      owners_(y_.starts.back()),
      values_(y_.starts.back()) {
  // Counted one place too far, so that filling the lists moves each start to where it belongs.
  for (Index e = 0; e < y_.starts.back(); ++e) ++starts_[Index(y_.columns[e]) + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (Index j = 0; j < y.size(); checkpoint_at(++j)) {
    for (Index e = y_.starts[j]; e < y_.starts[j + 1]; ++e) {
      const Index place = starts_[y_.columns[e] + 1]++;
      owners_[place] = std::int32_t(j), values_[place] = y_.values[e];
    }
  }
}

// sums[j - samples.begin] = Σ term(x, y) over the features that row i shares with sample j.
template <class Term>
void SparseSide::sum_shared(const SparseBand& x, Index i, Range samples, double* sums,
                            Term term) const {
  std::fill_n(sums, samples.size(), 0.0);
  const std::int32_t* const owners = owners_.data();
  const double* const values = values_.data();
  const bool has_end = samples.end < std::ssize(y_.sizes);
  for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
    Index at = starts_[x.columns[e]];
    const Index end = starts_[x.columns[e] + 1];
    if (samples.begin > 0) at = std::lower_bound(owners + at, owners + end, samples.begin) - owners;
    const double value = x.values[e];
    const auto sum = [&](Index k) -> double& { return sums[owners[k] - samples.begin]; };
    const auto is_wanted = [&](Index k) {
      return k < end && (!has_end || owners[k] < samples.end);
    };
    // The owners are distinct, which the compiler cannot know.
    for (; is_wanted(at + 3); at += 4) {
      double next[4];
      repeat<4>([&](int k) { next[k] = sum(at + k) + term(value, values[at + k]); });
      repeat<4>([&](int k) { sum(at + k) = next[k]; });
    }
    for (; is_wanted(at); ++at) sum(at) += term(value, values[at]);
  }
}

double SparseSide::sum_differences(const SparseBand& x, Index i, Index j) const {
  const bool squares = kernel_.measure() == Measure::squares;
  double sum = 0;
  for (Index a = x.starts[i], b = y_.starts[j]; a < x.starts[i + 1] || b < y_.starts[j + 1];) {
    const std::int32_t left = a < x.starts[i + 1] ? x.columns[a] : INT32_MAX,
                       right = b < y_.starts[j + 1] ? y_.columns[b] : INT32_MAX;
    const double gap = (left <= right ? x.values[a++] : 0) - (right <= left ? y_.values[b++] : 0);
    sum += squares ? gap * gap : std::abs(gap);
  }
  return sum;
}

void SparseSide::measure(const SparseBand& x, Index first, Matrix<double> out) const {
  const Range samples{first, first + out.cols};
  const Measure kind = kernel_.measure();
  const double* const y_sizes = y_.sizes.data() + first;
  for (Index i = 0; i < out.rows; ++i) {
    double* const row = out.at(i, 0);
    if (kind == Measure::magnitudes) {
      // Half of |a| + |b| - |a - b|.
      sum_shared(x, i, samples, row, [](double a, double b) {
        return std::max(std::min(a, b), 0.0) - std::min(std::max(a, b), 0.0);
      });
    } else {
      sum_shared(x, i, samples, row, [](double a, double b) { return a * b; });
    }
    if (kind == Measure::product) continue;

    for_each_vector<double>(0, out.cols, [&](Index j, auto lanes) {
      const Vec<double> sizes = lanes.load(y_sizes + j) + x.sizes[i];
      const Vec<double> distances = sizes - lanes.load(row + j) * 2.0;
      lanes.store(row + j, distances);
      for (auto doubts = (distances < sizes * kCancelled).mask(); doubts; doubts &= doubts - 1) {
        const Index at = j + std::countr_zero(doubts);
        row[at] = sum_differences(x, i, first + at);
      }
    });
  }
}

}  // namespace gramian
