#include "cluster/medians.hpp"

#include <numeric>

#include "cluster/metric.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {
namespace {

struct Item {
  double value, weight;
};

// Sums of weights that agree to this share are equal, whatever the unit that rounded them.
constexpr double kTie = 0x1p-36;
constexpr Index kPanel = 32;  // columns read at a time

// Quickselect without branches. `spare` is as long as `items`, and both are overwritten. `below` is
// the weight of the lower values that are not listed.
double weighted_median(Item* items, Item* spare, Index n, double half, double below = 0) {
  const double least = half * (1 - kTie), most = half * (1 + kTie);
  double next = kLargest<double>;  // the value over the items
  for (;;) {
    const double a = items[n / 4].value, b = items[n / 2].value, c = items[3 * n / 4].value;
    const double pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    Index lower = 0, higher = 0;
    double under = below, equal = 0;
    for (Index i = 0; i < n; ++i) {
      const Item item = items[i];
      const bool is_lower = item.value<pivot, is_higher = item.value> pivot;
      items[lower] = spare[higher] = item;
      lower += is_lower, higher += is_higher;
      under += item.weight * is_lower, equal += item.weight * (is_lower == is_higher);
    }
    if (lower > 0 && under >= least) {
      n = lower, next = pivot;
    } else if (higher > 0 && under + equal < least) {
      n = higher, below = under + equal;
      std::swap(items, spare);
    } else {
      if (under + equal > most) return pivot;
      for (Index i = 0; i < higher; ++i) next = std::min(next, spare[i].value);
      return next < kLargest<double> ? std::midpoint(pivot, next) : pivot;
    }
  }
}

// The unstored entries of a column are one item.
void sparse_medians(const Samples& x, std::span<const Index> rows, double total, double* medians) {
  const auto for_each_entry = [&](const auto& body) {
    for (const Index i : rows) {
      for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e)
        body(x.columns[e], Item{x.values[e], x.weight(i)});
    }
  };
  Vector stored(x.cols);
  for_each_entry([&](Index c, Item item) { stored[c] += item.weight; });
  List<List<Item>> columns(x.cols);
  for_each_entry([&](Index c, Item item) {
    if (stored[c] >= total / 2 * (1 - 4 * kTie)) columns[c].push_back(item);
  });
  const Scratch<Item> spare(std::ssize(rows) + 1);
  for (Index c = 0; c < x.cols; ++c) {
    List<Item>& items = columns[c];
    if (!items.empty() && items.size() < rows.size()) items.push_back({0, total - stored[c]});
    medians[c] = items.empty()
                     ? 0
                     : weighted_median(items.data(), spare.data(), std::ssize(items), total / 2);
  }
}

// The entries of some columns that lie within reach of their guesses, and the weights of the rest.
// Late in a fit they are few. Entries that equal a guess are one item, since they may be many.
struct Windows {
  Windows(const PlainRows& x, std::span<const Index> rows, Range columns, const double* guesses,
          const double* reaches) {
    const Index width = columns.size();
    // The lanes past the last column hold zeros, which equal their guesses.
    double middle[kPanel] = {}, low[kPanel] = {}, high[kPanel] = {}, equal[kPanel] = {};
    for (Index c = 0; c < width; ++c) {
      middle[c] = guesses[c], low[c] = guesses[c] - reaches[c], high[c] = guesses[c] + reaches[c];
    }
    const Vec<double> none(0);
    x.read(0, [&](auto* all) {
      for (Index m = 0, n = std::ssize(rows); m < n; ++m) {
        const auto* const ahead = all + rows[std::min(m + 8, n - 1)] * x.cols + columns.begin;
        for (Index c = 0; c < width; c += kCacheLine / Index(sizeof(*all))) prefetch(ahead + c);
        prefetch(ahead + width - 1);
        const auto* const row = all + rows[m] * x.cols + columns.begin;
        const Vec<double> weight(x.weight(rows[m]));
        std::uint32_t near = 0;
        for_each_widened(row, width, [&](Index c, Vec<double> entries, auto) {
          const auto is_below = entries < load(low + c), is_equal = entries == load(middle + c);
          store(below + c, load(below + c) + select(is_below, weight, none));
          store(equal + c, load(equal + c) + select(is_equal, weight, none));
          near |= lanes::bits((entries <= load(high + c)) & !(is_below | is_equal)) << c;
        });
        for (; near; near &= near - 1) {
          const int c = std::countr_zero(near);
          items[c].push_back({row[c], x.weight(rows[m])});
        }
      }
    });
    for (Index c = 0; c < width; ++c) {
      if (equal[c] > 0) items[c].push_back({middle[c], equal[c]});
    }
  }

  bool holds_median(Index c, double half) const {
    double through = below[c];
    for (const Item& item : items[c]) through += item.weight;
    return below[c] < half * (1 - 4 * kTie) && through > half * (1 + 4 * kTie);
  }

  double below[kPanel] = {};
  List<Item> items[kPanel];
};

void dense_medians(const PlainRows& x, std::span<const Index> rows, Range columns, double half,
                   double* medians, double* reaches) {
  const Index n = std::ssize(rows);
  Windows windows(x, rows, columns, medians, reaches);
  const Scratch<Item> spare(n), whole(n);
  for (Index c = 0; c < columns.size(); ++c) {
    if (n > 10'000) checkpoint();
    List<Item>& items = windows.items[c];
    const double guess = medians[c];
    if (windows.holds_median(c, half)) {
      medians[c] =
          weighted_median(items.data(), spare.data(), std::ssize(items), half, windows.below[c]);
    } else {
      x.read(0, [&](auto* all) {
        for (Index m = 0; m < n; ++m)
          whole[m] = {all[rows[m] * x.cols + columns.begin + c], x.weight(rows[m])};
      });
      medians[c] = weighted_median(whole.data(), spare.data(), n, half);
    }
    // A median moves by about the root of the number of rows that have come and gone.
    const double wanted = 4 + 0.5 * std::sqrt(double(n));
    reaches[c] *= std::min(1.0, wanted / double(items.size() + 1));
    reaches[c] = std::max(reaches[c], 2 * std::abs(medians[c] - guess));
  }
}

}  // namespace

void find_medians(const PlainRows& x, std::span<const Index> rows, double* medians,
                  double* reaches) {
  double total = 0;
  for (const Index i : rows) total += x.weight(i);
  if (x.is_sparse()) return sparse_medians(x, rows, total, medians);
  const double work = 100 * double(std::ssize(rows) * x.cols);
  parallel_ranges(x.cols, kPanel, work, [&](Index begin, Index end) {
    dense_medians(x, rows, {begin, end}, total / 2, medians + begin, reaches + begin);
  });
}

}  // namespace gramian::cluster
