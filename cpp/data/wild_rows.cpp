#include "data/wild_rows.hpp"

#include <cmath>
#include <map>

#include "core/workspace.hpp"

namespace gramian {
namespace {

constexpr double kWild = 1e4;
constexpr Index kSampled = 8;

struct Entries {
  std::vector<Index> rows;
  Vector values;
};
using Suspects = std::map<Index, Entries>;

double median(Vector values) {
  if (values.empty()) return 0;
  std::nth_element(values.begin(), values.begin() + (values.size() - 1) / 2, values.end());
  return values[(values.size() - 1) / 2];
}

// No entry of a column is further from its mean than this.
double reach(const Samples& x, const ColumnSummary& summary, Index j) {
  return summary.deviation[j] * std::sqrt(double(x.rows));
}

// Columns in which a few rows lie close together, beside the column's reach.
Suspects dense_suspects(const Samples& x, const ColumnSummary& summary) {
  const ScratchMatrix<double> sample(kSampled, x.cols);
  for (Index k = 0; k < kSampled; ++k) x.load(k * x.rows / kSampled, sample.row(k));
  Suspects suspects;
  for (Index j = 0; j < x.cols; ++j) {
    const double near = std::min(10 * reach(x, summary, j) / kWild, summary.deviation[j] / 30);
    int close = 0, equal = 0;
    for (Index k = 1; k < kSampled; ++k) {
      close += std::abs(sample(k, j) - sample(k - 1, j)) < near;
      equal += sample(k, j) == sample(k - 1, j);
    }
    // Equal entries are usually flags, whose distance is 1.
    if (close < kSampled - 3 || (equal == close && reach(x, summary, j) < kWild)) continue;
    Entries& entries = suspects[j];
    x.dense.read([&](auto typed) {
      for (Index i = 0; i < x.rows; ++i) {
        if (x.weight(i) > 0)
          entries.rows.push_back(i), entries.values.push_back(double(typed(i, j)));
      }
    });
  }
  return suspects;
}

// Columns that reach far beyond the usual size of an entry.
Suspects sparse_suspects(const Samples& x, const ColumnSummary& summary) {
  Vector sizes;
  for (Index k = 0; k < kSampled && x.entries() > 0; ++k)
    sizes.push_back(std::abs(x.values[k * x.entries() / kSampled]));
  const double far = median(sizes) * kWild;
  Suspects suspects;
  List<Entries*> slots(x.cols);
  for (Index j = 0; j < x.cols; ++j) {
    if (reach(x, summary, j) > far) slots[j] = &suspects[j];
  }
  for (Index i = 0; i < x.rows && !suspects.empty(); ++i) {
    for (Index e = x.starts[i]; e < x.starts[i + 1] && x.weight(i) > 0; ++e) {
      if (Entries* entries = slots[x.columns[e]])
        entries->rows.push_back(i), entries->values.push_back(x.values[e]);
    }
  }
  return suspects;
}

}  // namespace

std::vector<Index> find_wild_rows(const Samples& x, const ColumnSummary& summary) {
  std::vector<Index> wild;
  for (const auto& [j, entries] :
       x.is_sparse() ? sparse_suspects(x, summary) : dense_suspects(x, summary)) {
    const double middle = summary.presence[j] > 0.5 ? median(entries.values) : 0;
    Vector distances;
    for (const double value : entries.values) {
      if (value != middle) distances.push_back(std::abs(value - middle));
    }
    const double limit = kWild * median(std::move(distances));
    for (std::size_t e = 0; e < entries.rows.size(); ++e) {
      if (std::abs(entries.values[e] - middle) > limit) wild.push_back(entries.rows[e]);
    }
  }
  std::sort(wild.begin(), wild.end());
  wild.erase(std::unique(wild.begin(), wild.end()), wild.end());
  return wild;
}

}  // namespace gramian
