// A few wild entries can make up nearly all of a column's deviation, and dividing by that would
// flatten the rest. So far entries are left out, in rounds, until the deviation stops falling.
#include <utility>

#include "blas/rows.hpp"
#include "core/cancellation.hpp"
#include "network/network.hpp"

namespace gramian::network {
namespace {

constexpr double kReach = 4;          // deviations; at most a sixteenth of the weight lies beyond
constexpr double kLeastFall = 8;      // a smaller one does not hinder training
constexpr double kResolution = 1e-4;  // of a round, which subtracts squares
constexpr double kConstant = 1e-11;   // a bulk this much narrower has no spread of its own

struct Bulk {
  Index column;
  double mean, deviation;
  double seen = 0, weight = 0, sum = 0, squares = 0;

  void add(double value, double w) {
    const double z = (value - mean) / deviation;
    seen += w;
    if (std::abs(z) <= kReach) weight += w, sum += w * z, squares += w * z * z;
  }
};

void gather(const Samples& x, double total_weight, std::vector<Bulk>& bulks) {
  if (!x.is_sparse()) {
    return visit_rows<double>(x.dense, 0, x.rows, [&](Index i, const double* row) {
      for (Bulk& bulk : bulks) bulk.add(row[bulk.column], x.weight(i));
      checkpoint_at(i);
    });
  }
  std::vector<Bulk*> of_column(x.cols);
  for (Bulk& bulk : bulks) of_column[bulk.column] = &bulk;
  for (Index i = 0; i < x.rows; checkpoint_at(++i)) {
    for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
      if (Bulk* const bulk = of_column[x.columns[e]]) bulk->add(x.values[e], x.weight(i));
    }
  }
  for (Bulk& bulk : bulks) bulk.add(0, total_weight - bulk.seen);
}

}  // namespace

void narrow_to_bulk(const Samples& x, double band, double most_fall, ColumnSummary& summary) {
  std::vector<Bulk> open;
  for (Index j = 0; j < x.cols; ++j) {
    const double deviation = summary.deviation[j];
    if (summary.presence[j] > 0.5 && summary.varies(j) &&
        (deviation > band || deviation < 1 / band))
      open.push_back({j, summary.mean[j], deviation});
  }
  while (!open.empty()) {
    gather(x, summary.weight, open);
    for (const Bulk& bulk : std::exchange(open, {})) {
      if (!(bulk.weight > summary.weight / 2)) continue;
      const double shift = bulk.sum / bulk.weight, whole = summary.deviation[bulk.column];
      const double ratio = std::sqrt(
          std::max(bulk.squares / bulk.weight - shift * shift, kResolution * kResolution));
      const Bulk next{bulk.column, bulk.mean + shift * bulk.deviation, ratio * bulk.deviation};
      if (ratio < 0.7) {
        if (next.deviation / whole > kConstant) open.push_back(next);
      } else if (next.deviation * kLeastFall < whole) {
        summary.mean[bulk.column] = next.mean;
        summary.deviation[bulk.column] = std::max(next.deviation, whole / most_fall);
      }
    }
  }
}

}  // namespace gramian::network
