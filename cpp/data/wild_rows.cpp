#include "data/wild_rows.hpp"

#include <cmath>

#include "core/workspace.hpp"

namespace gramian {
namespace {

constexpr double kWild = 1e4;
constexpr Index kGlanced = 8, kSampled = 255;
constexpr Index kFewest = 5;  // entries of a sample, for their median to be trusted

// A column that may hold wild values.
struct Suspect {
  Index column;
  double middle = 0;
  // Entries no further than this from the middle are tame. If it is zero, the column's typical
  // distance is not known yet.
  double limit = 0;
  std::vector<Index> rows = {};  // of the other entries
  Vector values = {};
};

double median(Vector values) {
  if (values.empty()) return 0;
  std::nth_element(values.begin(), values.begin() + (values.size() - 1) / 2, values.end());
  return values[(values.size() - 1) / 2];
}

// The median distance from `middle` of the other values, or zero if there are under `fewest`. The
// furthest count once, or a code that many rows carry would set the scale.
double typical_distance(double middle, Values values, Index fewest) {
  Vector distances;
  for (const double value : values) {
    if (value != middle) distances.push_back(std::abs(value - middle));
  }
  if (std::ssize(distances) < fewest) return 0;
  const double furthest = *std::max_element(distances.begin(), distances.end());
  std::erase(distances, furthest);
  distances.push_back(furthest);
  return median(std::move(distances));
}

// The median, unless that is itself a code which most rows carry, far from all the real values.
double tame_middle(const Vector& values) {
  const double middle = median(values);
  Vector others = values;
  std::erase(others, middle);
  const double centre = median(others), spread = typical_distance(centre, others, kFewest);
  return spread > 0 && std::abs(middle - centre) > kWild * spread ? centre : middle;
}

// No entry of a column is further from its mean than this.
double reach(const Samples& x, const ColumnSummary& summary, Index j) {
  return summary.deviation[j] * std::sqrt(double(x.rows));
}

// Columns in which a few rows lie close together, beside the column's reach.
std::vector<Index> clustered_columns(const Samples& x, const ColumnSummary& summary) {
  const ScratchMatrix<double> sample(kGlanced, x.cols);
  for (Index k = 0; k < kGlanced; ++k) x.load(k * x.rows / kGlanced, sample.row(k));
  constexpr Index kFewestPairs = kGlanced / 2 * (kGlanced / 2 - 1);  // within two clusters
  std::vector<Index> columns;
  for (Index j = 0; j < x.cols; ++j) {
    const double near = std::min(10 * reach(x, summary, j) / kWild, summary.deviation[j] / 30);
    const auto pairs_within = [&](double distance) {
      Index count = 0;
      for (Index k = 1; k < kGlanced; ++k) {
        for (Index l = 0; l < k; ++l) count += std::abs(sample(k, j) - sample(l, j)) <= distance;
      }
      return count;
    };
    const Index close = pairs_within(near);
    // Equal entries are usually flags, whose distance is 1.
    if (near > 0 && close >= kFewestPairs &&
        (reach(x, summary, j) >= kWild || pairs_within(0) < close))
      columns.push_back(j);
  }
  return columns;
}

// A larger sample clears most skewed columns, and gives most others a limit. So one pass keeps only
// wild entries, and those of rare columns.
std::vector<Suspect> dense_suspects(const Samples& x, const ColumnSummary& summary) {
  const Index count = std::min(x.rows, kSampled);
  std::vector<Suspect> suspects;
  x.dense.read([&](auto typed) {
    for (const Index j : clustered_columns(x, summary)) {
      Vector sample;
      for (Index k = 0; k < count; ++k) {
        const Index i = k * x.rows / count;
        if (x.weight(i) > 0) sample.push_back(double(typed(i, j)));
      }
      const double middle = tame_middle(sample);
      const double limit = typical_distance(middle, sample, kFewest) * kWild;
      if (limit < 2 * reach(x, summary, j)) suspects.push_back({j, middle, limit});
    }
    for (Index i = 0; i < x.rows && !suspects.empty(); ++i) {
      if (x.weight(i) == 0) continue;
      for (Suspect& suspect : suspects) {
        const double value = double(typed(i, suspect.column));
        if (std::abs(value - suspect.middle) > suspect.limit)
          suspect.rows.push_back(i), suspect.values.push_back(value);
      }
    }
  });
  return suspects;
}

// Columns that reach far beyond the usual size of an entry.
std::vector<Suspect> sparse_suspects(const Samples& x, const ColumnSummary& summary) {
  Vector sample;
  for (Index k = 0; k < kGlanced && x.entries() > 0; ++k)
    sample.push_back(x.values[k * x.entries() / kGlanced]);
  const double far = typical_distance(0, sample, 1) * kWild;
  std::vector<Suspect> suspects;
  List<Index> slots(x.cols, -1);
  for (Index j = 0; j < x.cols; ++j) {
    if (reach(x, summary, j) > far) slots[j] = std::ssize(suspects), suspects.push_back({j});
  }
  for (Index i = 0; i < x.rows && !suspects.empty(); ++i) {
    for (Index e = x.starts[i]; e < x.starts[i + 1] && x.weight(i) > 0; ++e) {
      if (const Index slot = slots[x.columns[e]]; slot >= 0)
        suspects[slot].rows.push_back(i), suspects[slot].values.push_back(x.values[e]);
    }
  }
  for (Suspect& suspect : suspects) {
    if (summary.presence[suspect.column] > 0.5) suspect.middle = tame_middle(suspect.values);
  }
  return suspects;
}

}  // namespace

std::vector<Index> find_wild_rows(const Samples& x, const ColumnSummary& summary) {
  std::vector<Index> wild;
  for (const auto& [column, middle, known_limit, rows, values] :
       x.is_sparse() ? sparse_suspects(x, summary) : dense_suspects(x, summary)) {
    const double limit =
        known_limit > 0 ? known_limit : kWild * typical_distance(middle, values, 1);
    for (std::size_t e = 0; e < rows.size(); ++e) {
      if (std::abs(values[e] - middle) > limit) wild.push_back(rows[e]);
    }
  }
  std::sort(wild.begin(), wild.end());
  wild.erase(std::unique(wild.begin(), wild.end()), wild.end());
  return wild;
}

}  // namespace gramian
