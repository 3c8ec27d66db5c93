// Rows and columns are each cut into bands. The blocks on one wrapped diagonal share no row and no
// column, so threads take them without locks (Gemulla, Haas, Nijkamp and Sismanis).
#include "lowrank/stochastic.hpp"

#include <numeric>

#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"
#include "lowrank/row_loss.hpp"

namespace gramian::lowrank {
namespace {

// Bounds of bands of about equal weight.
List<Index> cut_bands(Values totals, Index count) {
  const double each = std::accumulate(totals.begin(), totals.end(), 0.0) / double(count);
  List<Index> bounds{0};
  double held = 0;
  for (Index j = 0; j < std::ssize(totals); ++j) {
    held += totals[j];
    if (std::ssize(bounds) < count && held >= each * double(bounds.size())) bounds.push_back(j + 1);
  }
  bounds.resize(count + 1, std::ssize(totals));
  return bounds;
}

void descend_row(const Term& term, const Pointwise& loss, const Side& left, const Side& right,
                 double step, Index i, Range columns) {
  const Entries& x = term.entries;
  const std::int32_t* const end = x.columns + x.starts[i + 1];
  const Index width = left.factor.cols;
  double* const u = left.factor.at(i, 0);
  for (auto at = std::lower_bound(x.columns + x.starts[i], end, columns.begin);
       at != end && *at < columns.end; ++at) {
    const Index e = at - x.columns, j = *at;
    double* const v = right.factor.at(j, 0);
    const double amount = step * x.weight(e);
    const double slope = amount * loss.slope(term.offset + dot(u, v, width), x.values[e]);
    for_each_vector<double>(0, width, [&](Index k, auto lanes) {
      const auto descend = [&](const Side& side, Index row, Vec<double> own, Vec<double> other) {
        const Vec<double> pull = (amount / side.totals[row]) * lanes.load(&side.l2[k]) * own;
        return own - lanes.load(side.rates.at(row, k)) * (slope * other + pull);
      };
      const Vec<double> old_u = lanes.load(u + k), old_v = lanes.load(v + k);
      lanes.store(u + k, descend(left, i, old_u, old_v));
      lanes.store(v + k, descend(right, j, old_v, old_u));
    });
  }
}

}  // namespace

void stochastic_epoch(const Term& term, const Side& u, const Side& v, double step,
                      std::uint64_t seed) {
  const Entries& x = term.entries;
  const Pointwise loss = smooth_loss(term.loss);
  const Index bands = std::clamp<Index>(Index(std::sqrt(double(x.size()) / 1024)), 1, 32);
  const List<Index> bounds = cut_bands(v.totals, bands);
  List<Index> rows(x.rows), diagonals(bands);
  std::iota(rows.begin(), rows.end(), 0);
  std::iota(diagonals.begin(), diagonals.end(), 0);
  shuffle<Index>(rows, random_bits(seed));
  shuffle<Index>(diagonals, random_bits(~seed));

  const double work = kWorkPerEntry * double(x.size() * u.factor.cols) / double(bands) * 4;
  for (const Index diagonal : diagonals) {
    parallel_for(bands, work, [&](Index band) {
      const Index across = (band + diagonal) % bands;
      checkpoint();
      for (Index r = band; r < x.rows; r += bands) {
        descend_row(term, loss, u, v, step, rows[r], {bounds[across], bounds[across + 1]});
      }
    });
  }
}

}  // namespace gramian::lowrank
