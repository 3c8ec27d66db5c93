#include <numeric>

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"
#include "iterative/pieces.hpp"
#include "lowrank/nmf_update.hpp"
#include "simd/lanes.hpp"

namespace gramian::nmf {
namespace {

using V = Vec<double>;

void include(Survey& survey, const double* values, Index count) {
  V least(survey.least), largest(survey.largest), sum(0), squares(0);
  Index positive = 0, missing = 0;
  for_each_vector<double>(0, count, [&](Index i, auto first) GRAMIAN_INLINE_LAMBDA {
    const V raw = first.load(values + i);
    const auto is_missing = raw != raw;
    const V x = xsimd::select(is_missing, V(0), raw);
    const auto is_absent = is_missing | (lanes::numbers<double>() >= V(double(count - i)));
    least = xsimd::min(least, xsimd::select(is_absent, least, x));
    largest = xsimd::max(largest, x), sum += x, squares = mul_add(x, x, squares);
    positive += std::popcount(lanes::bits(x > V(0)));
    missing += std::popcount(lanes::bits(is_missing));
  });
  survey.least = xsimd::reduce_min(least), survey.largest = largest_lane<double>(largest);
  survey.sum += xsimd::reduce_add(sum), survey.squares += xsimd::reduce_add(squares);
  survey.positive += positive, survey.missing += missing;
}

// The stored entries, as rows that are as long as possible.
ConstMatrix<double> stored_entries(const Samples& x) {
  if (x.is_sparse()) return as_rows(x.values, 1, x.entries());
  ConstMatrix<double> a = x.dense.as<const double>();
  if (a.is_column_major()) a = a.transposed();
  return a.row_stride == a.cols ? as_rows(a.data, 1, a.size()) : a;
}

double typical_entry(ConstMatrix<double> a) {
  std::array<double, 63> sample;
  Index count = 0;
  for (Index t = 0; t < 1024 && count < std::ssize(sample) && !a.empty(); ++t) {
    const Index e = Index(random_bits(t) % std::uint64_t(a.size()));
    if (const double value = a(e / a.cols, e % a.cols); value > 0) sample[count++] = value;
  }
  std::nth_element(sample.begin(), sample.begin() + count / 2, sample.begin() + count);
  return count ? sample[count / 2] : 0;
}

}  // namespace

Survey::Survey(const Samples& x) {
  const ConstMatrix<double> a = stored_entries(x);
  const Pieces pieces(a.size(), 1);
  Survey parts[Pieces::kMost];
  pieces.run([&](Index p) {
    for (auto [e, end] = pieces[p]; e < end;) {
      const Index count = std::min(end - e, a.cols - e % a.cols);
      include(parts[p], a.at(e / a.cols, e % a.cols), count);
      e += count;
    }
  });
  if (a.size() < x.rows * x.cols) least = 0;
  for (const Survey& part : std::span(parts, pieces.count)) {
    least = std::min(least, part.least), largest = std::max(largest, part.largest);
    sum += part.sum, squares += part.squares, positive += part.positive, missing += part.missing;
  }
  typical = typical_entry(a);
  if (typical == 0) typical = largest;
}

double sum_over_rows(const Samples& x, double entry_work, double row_work,
                     FunctionRef<double(Range)> task) {
  constexpr Index kMostTasks = 256;
  const auto work_before = [&](Index i) {
    return entry_work * double(x.is_sparse() ? x.starts[i] : i * x.cols) + row_work * double(i);
  };
  const double work = work_before(x.rows);
  const Index count = std::clamp<Index>(Index(work / kParallelWork * 2) / 2 * 2, 1, kMostTasks);
  const auto boundary = [&](Index t) {
    Index low = t == count ? x.rows : 0, high = x.rows;
    while (low < high) {
      const Index middle = (low + high) / 2;
      work_before(middle) * double(count) < work* double(t) ? low = middle + 1 : high = middle;
    }
    return low;
  };
  double sums[kMostTasks];
  parallel_for(count, work, [&](Index t) {
    const Range range{boundary(t), boundary(t + 1)};
    sums[t] = range.size() ? task(range) : 0;
  });
  return std::accumulate(sums, sums + count, 0.0);
}

double penalty_of(ConstMatrix<double> rows, Shrinkage penalty) {
  if (penalty.l1 == 0 && penalty.l2 == 0) return 0;
  const Index size = rows.rows * rows.row_stride;
  return penalty.l1 * sum_abs(rows.data, size) + penalty.l2 * dot(rows.data, rows.data, size) / 2;
}

Vector column_sums(ConstMatrix<double> rows) {
  Vector sums(rows.row_stride);
  for (Index first = 0; first < rows.rows; first += 64) {
    for (Index j = 0; j < rows.cols; j += kLanes<double>) {
      V sum(0);
      for (Index i = first; i < std::min(first + 64, rows.rows); ++i) sum += load(rows.at(i, j));
      store(&sums[j], load(&sums[j]) + sum);
    }
  }
  return sums;
}

Samples BothWays::Storage::view(Index width) const {
  return {std::ssize(starts) - 1, width, {}, starts.data(), columns.data(), values.data()};
}

BothWays::BothWays(const Samples& x, bool compresses, bool needs_columns) : rows(x) {
  if (compresses && !x.is_sparse()) compress();
  if (!rows.is_sparse()) columns = {x.cols, x.rows, x.dense.transposed()};
  if (rows.is_sparse() && needs_columns) transpose();
}

void BothWays::compress() {
  // Calls visit(i, j, bits) for each vector of X, with a bit for each entry that is not zero.
  const auto scan = [&](const auto& visit) {
    parallel_rows(rows.rows, rows.cols, [&](Index begin, Index end) {
      const ScratchMatrix<double> block(8, rows.cols);
      for (Index first = begin; first < end; first += block.rows) {
        const Index count = std::min(block.rows, end - first);
        rows.load(first, block.top(count));
        for (Index i = 0; i < count; ++i) visit(first + i, block.at(i, 0));
      }
    });
  };
  const auto for_each_mask = [&](const double* row, const auto& use) {
    for_each_vector<double>(0, rows.cols, [&](Index j, auto first) GRAMIAN_INLINE_LAMBDA {
      use(j, lanes::bits(first.load(row + j) != V(0)));
    });
  };
  Storage& to = by_rows_;
  to.starts.resize(rows.rows + 1);
  scan([&](Index i, const double* row) {
    Index count = 0;
    for_each_mask(row, [&](Index, unsigned bits) { count += std::popcount(bits); });
    to.starts[i + 1] = count;
  });
  std::partial_sum(to.starts.begin(), to.starts.end(), to.starts.begin());
  to.columns.resize(to.starts.back()), to.values.resize(to.starts.back());
  scan([&](Index i, const double* row) {
    Index e = to.starts[i];
    for_each_mask(row, [&](Index j, unsigned bits) {
      for (; bits && e < to.starts[i + 1]; bits &= bits - 1, ++e)
        to.values[e] = row[to.columns[e] = std::int32_t(j + std::countr_zero(bits))];
    });
  });
  rows = to.view(rows.cols);
}

void BothWays::transpose() {
  Storage& to = by_columns_;
  to.starts.resize(rows.cols + 1);
  to.columns.resize(rows.entries()), to.values.resize(rows.entries());
  for (Index e = 0; e < rows.entries(); ++e) ++to.starts[rows.columns[e] + 1];
  std::partial_sum(to.starts.begin(), to.starts.end(), to.starts.begin());
  List<Index> next(to.starts);
  for (Index i = 0; i < rows.rows; checkpoint_at(i++)) {
    for (Index e = rows.starts[i]; e < rows.starts[i + 1]; ++e) {
      const Index place = next[rows.columns[e]]++;
      to.columns[place] = std::int32_t(i), to.values[place] = rows.values[e];
    }
  }
  columns = to.view(rows.rows);
}

}  // namespace gramian::nmf
