#include "similarity/sparse_side.hpp"

#include <cstring>
#include <functional>
#include <numeric>

#include "blas/copy.hpp"
#include "blas/tile.hpp"
#include "core/cancellation.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kTileCols<double>, kStep = kLanes<double>;
constexpr Index kRarity = 12;  // a feature is frequent if one sample in this many has it
constexpr int kPanelBits = 9;  // at most, unless one panel holds all
constexpr Index kPanel = 1 << kPanelBits;
constexpr Index kGulp = std::max<Index>(8, 2 * kStep);  // entries of a list that are read at once

// Panels spare a search in each list, if their starts take little more room than the entries.
int choose_panel_bits(Index samples, Index lists, Index entries) {
  for (const int bits : {kPanelBits - 1, kPanelBits}) {
    if ((samples >> bits) * lists <= 2 * entries) return bits;
  }
  return 31;
}

}  // namespace

SparseSide::SparseSide(const Kernel& kernel, const Selection& y)
    : kernel_(kernel),
      y_(kernel, y),
      sizes_(round_up(y.size(), kWidth), 0),
      numbers_(y.x.cols, 0),
      census_(number_features()),
      frequent_(census_.frequent + 1, std::ssize(sizes_)),
      panel_bits_(choose_panel_bits(y.size(), census_.rare, y_.starts.back())),
      panels_((y.size() >> panel_bits_) + 1),
      starts_((census_.rare + 2) * panels_ + 2, 0),
      owners_(y_.starts.back() + kGulp),
      values_(y_.starts.back() + kGulp) {
  std::ranges::copy(y_.sizes, sizes_.begin());
  std::ranges::fill(owners_.last(kGulp), 0), std::ranges::fill(values_.last(kGulp), 0);
  fill(frequent_.view(), 0);
  // To spare a branch, every entry goes to a list and to a row. The last list and row 0 are unused.
  const auto for_each_entry = [&, spare = census_.rare + 1, panels = panels_](auto visit) {
    for (Index j = 0; j < y.size(); checkpoint_at(++j)) {
      Index* const starts = starts_.data() + (j >> panel_bits_);
      for (Index e = y_.starts[j], end = y_.starts[j + 1]; e < end; ++e) {
        const Index number = numbers_[y_.columns[e]], row = -number & (number >> 63);
        visit(starts + std::min(std::size_t(number), std::size_t(spare)) * panels, row, j,
              y_.values[e]);
      }
    }
  };
  // Counted one place too far, so that filling the lists moves each start to where it belongs.
  for_each_entry([](Index* start, Index, Index, double) { ++start[2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for_each_entry([&, dense = frequent_.view()](Index* start, Index row, Index j, double value) {
    const Index place = start[1]++;
    owners_[place] = std::int32_t(j), dense(row, j) = values_[place] = value;
  });
}

// Fills `numbers_`, which starts as zeros.
SparseSide::Census SparseSide::number_features() {
  for (const std::int32_t column : y_.columns.first(y_.starts.back())) ++numbers_[column];
  const Index least = std::max<Index>(4, std::ssize(sizes_) / kRarity);
  std::int32_t rare = 0, frequent = 0;
  constexpr Index kRun = 32;  // hashed features are mostly absent, and are skipped in such runs
  for (Index first = 0; first < std::ssize(numbers_); first += kRun) {
    const auto run = numbers_.subspan(first, std::min(kRun, std::ssize(numbers_) - first));
    if (std::accumulate(run.begin(), run.end(), 0, std::bit_or()) == 0) continue;
    for (std::int32_t& entry : run) {
      const bool is_present = entry > 0;
      entry = entry >= least ? -++frequent : (rare += is_present) * is_present;
    }
  }
  return {rare, frequent};
}

// sums[j - samples.begin] += Σ term(0, x, y) over the rare features that row i shares with sample
// j. Up to a panel of sums on either side is overwritten. The lists are short, and a loop over each
// would be mispredicted, so they are first joined into one.
template <class Term>
void SparseSide::add_rare(const SparseBand& x, Index i, Range samples, double* sums,
                          Term term) const {
  constexpr Index kRoom = 512;
  std::int32_t targets[kRoom + kGulp];
  double terms[kRoom + kGulp];
  Index count = 0;
  const auto scatter = [&] {
    GRAMIAN_UNROLL
    for (Index k = 0; k < count; ++k) sums[targets[k] - samples.begin] += terms[k];
    count = 0;
  };
  const std::int32_t* const owners = owners_.data();
  const double* const values = values_.data();
  const Index *const begins = starts_.data() + (samples.begin >> panel_bits_),
                     *const ends = starts_.data() + ((samples.end - 1) >> panel_bits_) + 1;
  const bool must_search = panel_bits_ > kPanelBits && samples.size() < std::ssize(y_.sizes);
  for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
    const Index list = std::max(numbers_[x.columns[e]], 0) * panels_;
    Index at = begins[list], end = ends[list];
    if (must_search) {
      at = std::lower_bound(owners + at, owners + end, samples.begin) - owners;
      end = std::lower_bound(owners + at, owners + end, samples.end) - owners;
    }
    const V value(x.values[e]);
    do {
      std::memcpy(targets + count, owners + at, kGulp * sizeof(std::int32_t));
      for (Index k = 0; k < kGulp; k += kStep)
        store(terms + count + k, term(V(0), value, load(values + at + k)));
      if ((count += std::min(kGulp, end - at)) > kRoom) scatter();
    } while ((at += kGulp) < end);
  }
  scatter();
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

// Sums again the distances that have cancelled.
void SparseSide::repair(const SparseBand& x, Index i, Range samples, double* distances) const {
  for_each_vector<double>(0, samples.size(), [&](Index j, auto lanes) {
    const V sizes = lanes.load(sizes_.data() + samples.begin + j) + x.sizes[i];
    for (auto doubts = (lanes.load(distances + j) < sizes * kCancelled).mask(); doubts;
         doubts &= doubts - 1) {
      const Index at = j + std::countr_zero(doubts);
      if (at < samples.size()) distances[at] = sum_differences(x, i, samples.begin + at);
    }
  });
}

template <class Term>
void SparseSide::measure_by(const SparseBand& x, Index first, Matrix<double> out, Term term) const {
  struct Shared {
    const double* row;
    double value;
  };
  const Scratch<Shared> shared(frequent_.rows);
  const Scratch<double> padded(out.cols + kWidth + 2 * kPanel, 0);
  double* const rare = padded.data() + kPanel;
  const double* const y_sizes = sizes_.data() + first;
  const bool is_distance = kernel_.measure() != Measure::product;
  for (Index i = 0; i < out.rows; ++i) {
    add_rare(x, i, {first, first + out.cols}, rare, term);
    Index count = 0;
    for (Index e = x.starts[i]; e < x.starts[i + 1] && count < census_.frequent; ++e) {
      const Index k = -numbers_[x.columns[e]];
      shared[count] = {frequent_.at(std::max<Index>(k, 0), first), x.values[e]};
      count += k > 0;
    }
    double* const row = out.at(i, 0);
    const V size(x.sizes[i]);
    V least = size;
    for (Index j = 0; j < out.cols; j += kWidth) {
      V sums[kTileVectors];
      const auto for_each = [&](const auto& body) GRAMIAN_INLINE_LAMBDA {
        repeat<kTileVectors>([&](int v) GRAMIAN_INLINE_LAMBDA { body(sums[v], j + v * kStep); });
      };
      for_each([&](V& sum, Index at) { sum = load(rare + at), store(rare + at, V(0)); });
      for (const Shared feature : shared.first(count))
        for_each(
            [&](V& sum, Index at) { sum = term(sum, V(feature.value), load(feature.row + at)); });
      if (is_distance) {
        for_each([&](V& sum, Index at) {
          sum = neg_mul_add(V(2), sum, load(y_sizes + at) + size), least = min(least, sum);
        });
      }
      for_each([&](V& sum, Index at) { store(row + at, sum); });
    }
    if (any(least < size * kSuspect)) repair(x, i, {first, first + out.cols}, row);
  }
}

void SparseSide::measure(const SparseBand& x, Index first, Matrix<double> out) const {
  if (kernel_.measure() != Measure::magnitudes)
    return measure_by(x, first, out, [](V sum, V a, V b) { return mul_add(a, b, sum); });
  // Half of |a| + |b| - |a - b|.
  measure_by(x, first, out,
             [](V sum, V a, V b) { return sum + (max(min(a, b), V(0)) - min(max(a, b), V(0))); });
}

}  // namespace gramian
