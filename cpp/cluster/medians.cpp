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

// Quickselect without branches. `spare` is as long as `items`, and both are overwritten.
double weighted_median(Item* items, Item* spare, Index n, double half) {
  double below = 0, next = kLargest<double>;  // the weight under the items, and the value over them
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
    if (lower > 0 && under >= half) {
      n = lower, next = pivot;
    } else if (higher > 0 && under + equal < half) {
      n = higher, below = under + equal;
      std::swap(items, spare);
    } else {
      if (under + equal != half) return pivot;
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
    if (stored[c] >= total / 2) columns[c].push_back(item);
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

// The columns whose guesses are no longer their only medians. With repeated values, they are few.
List<Index> open_columns(const PlainRows& x, std::span<const Index> rows, double half,
                         const double* guesses) {
  const Index d = x.cols;
  const Scratch<double> below(d + kLanes<double>, 0.0), above(d + kLanes<double>, 0.0);
  for (const Index i : rows) {
    const Vec<double> weight(x.weight(i)), none(0);
    x.read(i, [&](auto* row) {
      for_each_widened(row, d, [&](Index c, Vec<double> entries, auto part) {
        const Vec<double> guess = part.load(guesses + c);
        store(&below[c], load(&below[c]) + select(entries < guess, weight, none));
        store(&above[c], load(&above[c]) + select(entries > guess, weight, none));
      });
    });
  }
  List<Index> open;
  for (Index c = 0; c < d; ++c) {
    if (std::max(below[c], above[c]) >= half * (1 - 1e-9)) open.push_back(c);
  }
  return open;
}

}  // namespace

void find_medians(const PlainRows& x, std::span<const Index> rows, double* medians) {
  const Index n = std::ssize(rows);
  double total = 0;
  for (const Index i : rows) total += x.weight(i);
  if (x.is_sparse()) return sparse_medians(x, rows, total, medians);
  const List<Index> open = open_columns(x, rows, total / 2, medians);
  // Columns that share a cache line are read together.
  parallel_ranges(
      std::ssize(open), 8, 100.0 * double(n * std::ssize(open)), [&](Index begin, Index end) {
        const ScratchMatrix<Item> columns(end - begin + 1, n);
        for (Index m = 0; m < n; ++m) {
          x.read(rows[m], [&](auto* row) {
            for (Index c = begin; c < end; ++c)
              columns(c - begin, m) = {row[open[c]], x.weight(rows[m])};
          });
        }
        for (Index c = begin; c < end; ++c) {
          if (n > 10'000) checkpoint();
          medians[open[c]] =
              weighted_median(columns.at(c - begin, 0), columns.at(end - begin, 0), n, total / 2);
        }
      });
}

}  // namespace gramian::cluster
