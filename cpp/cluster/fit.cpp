#include "blas/copy.hpp"
#include "cluster/exchange.hpp"
#include "cluster/metric.hpp"
#include "cluster/seeding.hpp"

namespace gramian::cluster {
namespace {

// Fills `rough`, and changes the frame's scale if the few rows that set it were not typical.
void convert(RoughRows& rough, Frame& frame) {
  const float largest = rough.convert(frame);
  if (largest > 0x1p-10f && largest < 0x1p48f) return;
  const PlainRows& x = rough.exact;
  require_finite(x);
  double reach = x.is_sparse() ? max_abs(x.values + x.starts[0], x.entries()) : 0;
  for (Index i = 0; !x.is_sparse() && i < x.rows; ++i) {
    x.read(i, [&](auto* row) {
      for (Index c = 0; c < x.cols; ++c)
        reach = std::max(reach, std::abs(row[c] - frame.origin[c]));
    });
  }
  if (reach > kLargest<double>) throw std::invalid_argument("The range of X overflows. Scale it.");
  // High in float32's range, which leaves room for the rows that are not wild.
  frame.scale = unit_scale(reach * 0x1p-30);
  rough.convert(frame);
}

void round_to_single(const Centres& centres, Lloyd& lloyd) {
  Vector rounded(centres.cols);
  for (Index j = 0; j < centres.count; ++j) {
    for (Index c = 0; c < centres.cols; ++c) rounded[c] = float(centres[j][c]);
    lloyd.move_centre(j, rounded.data());
  }
  lloyd.assign();
}

// Tells rows that equal their centres from those whose squared distances have underflowed.
void refuse_underflow(const PlainRows& x, const Frame& frame, const Clustering& found) {
  const Centres centres(x, frame, Metric::manhattan, found.centres);
  if (sum_abs(cluster_costs(x, centres, found.labels).data(), centres.count) == 0) return;
  throw std::invalid_argument(
      "Some entries of X are over 1e150 times the usual ones, whose squares vanish beside theirs. "
      "Remove those rows, or use KMedians.");
}

}  // namespace

void find_clusters(const Samples& given, Metric metric, const Starts& starts, bool is_single,
                   const Progress& progress, Clustering& best) {
  const PlainRows x(given);
  Frame frame(x, true);
  RoughRows rough(x, metric);
  convert(rough, frame);

  const Index k = starts.clusters;
  const bool is_seeded = starts.positions.empty();
  const Index runs = is_seeded ? starts.draws.rows : starts.positions.rows / k;
  const Scratch<Label> spare(runs > 1 ? x.rows : 0);
  Centres centres(x, frame, metric, k);
  for (Index run = 0; run < runs; ++run) {
    if (is_seeded) seed(rough, {starts.draws.at(run, 0), std::size_t(starts.draws.cols)}, centres);
    for (Index j = 0; !is_seeded && j < k; ++j)
      centres.place(j, starts.positions.at(run * k + j, 0));
    Label* const labels = run == 0 ? best.labels : spare.data();
    Lloyd lloyd(rough, centres, labels);
    bool has_converged;
    Vector costs;
    for (Index exchanges = 0;; ++exchanges) {
      has_converged = lloyd.converge(progress);
      if (is_single) round_to_single(centres, lloyd);
      costs = cluster_costs(x, centres, labels);
      if (!is_seeded || exchanges == k) break;
      if (lloyd.iterations() == progress.most_iterations) break;
      if (!exchange(x, centres, labels, costs, lloyd)) break;
    }
    // The same clusters in another order differ by rounding, and must not win by it.
    const double cost = sum_abs(costs.data(), k);
    if (run > 0 && !(cost < best.cost * (1 - 1e-12))) continue;
    if (run > 0) std::copy_n(labels, x.rows, best.labels);
    copy(centres.positions(), best.centres);
    best.cost = cost, best.iterations = lloyd.iterations(), best.has_converged = has_converged;
    best.occupied = 0;
    for (Index j = 0; j < k; ++j) best.occupied += lloyd.sums().members(j) > 0;
  }
  if (best.occupied < k && best.cost == 0) refuse_underflow(x, frame, best);
  best.cost = frame.restore(best.cost, metric);
}

}  // namespace gramian::cluster
