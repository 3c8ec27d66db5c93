// A row matters only through its sums over the column clusters, and the reverse. Those sums follow
// the rows and columns that move, so a step does not read the others.
#include "cluster/coclustering.hpp"

#include <numeric>

#include "blas/gemm.hpp"
#include "cluster/metric.hpp"
#include "cluster/sums.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {
namespace {

// Rounding may leave a sum of zeros slightly negative.
double floored_log(double x) { return std::log(std::max(x, 0x1p-1000)); }

double sum_x_log_x(const double* x, Index n, double scale) {
  return fold_sum<double>(n, [&](Vec<double> sum, Index i, auto lanes) {
    const Vec<double> entries = lanes.load(x + i) * scale;
    return mul_add(entries, log(max(entries, Vec<double>(0x1p-1000))), sum);
  });
}

// The rows, or the columns, and their clusters.
struct Side {
  Side(const PlainRows& x, const Frame& frame, const Vector& means_, Index clusters_,
       Label* labels_)
      : count(x.rows),
        clusters(clusters_),
        means(means_),
        labels(labels_),
        sums(x, frame, clusters) {
    sums.start(labels);
  }

  const Index count, clusters;
  const Vector& means;  // of each row, in the frame
  Label* const labels;
  ClusterSums sums;
};

class Alternation {
 public:
  Alternation(BlockModel model, double grand_mean) : model_(model), grand_mean_(grand_mean) {}

  // Moves each row of `own` to its best cluster. Returns whether any moved.
  bool step(Side& own, const Side& other) const {
    const Index k = own.clusters, l = other.clusters;
    const ScratchMatrix<double> profiles(l, own.count), factors(k, l), costs(own.count, k);
    find_profiles(own, other, profiles);
    const Scratch<double> offsets(k);
    find_costs(own, other, profiles, factors, offsets.data());
    multiply<double>(costs, profiles.transposed(), factors.transposed());

    const Scratch<Label> next(own.count);
    parallel_rows(own.count, k, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        // A row stays unless it gains more than rounding.
        Label best = own.labels[i];
        double least = costs(i, best) + offsets[best];
        least -= 0x1p-40 * (std::abs(costs(i, best)) + std::abs(offsets[best]));
        for (Label g = 0; g < k; ++g) {
          if (costs(i, g) + offsets[g] < least) least = costs(i, g) + offsets[g], best = g;
        }
        next[i] = best;
      }
    });
    return adopt(own, next.data());
  }

  // What the blocks take off the objective of the model without them.
  double gain(const Side& own, const Side& other) const {
    const ScratchMatrix<double> profiles(other.clusters, own.count),
        factors(own.clusters, other.clusters);
    const Scratch<double> offsets(own.clusters);
    find_profiles(own, other, profiles);
    return find_costs(own, other, profiles, factors, offsets.data());
  }

  static void sum_blocks(const Side& own, ConstMatrix<double> profiles, Matrix<double> blocks) {
    fill(blocks, 0.0);
    for (Index i = 0; i < own.count; ++i) {
      for (Index h = 0; h < blocks.cols; ++h) blocks(own.labels[i], h) += profiles(h, i);
    }
  }

 private:
  // Sums over the other side's clusters, of entries that the squared error has centred.
  void find_profiles(const Side& own, const Side& other, Matrix<double> profiles) const {
    for (Index h = 0; h < other.clusters; ++h) {
      double* const profile = profiles.at(h, 0);
      std::copy_n(other.sums.sum(h), own.count, profile);
      if (!model_.is_squared) continue;
      const double size = other.sums.weight(h);
      if (model_.has_marginals) add_scaled(profile, own.means.data(), own.count, -size);
      double excess = 0;
      for (Index i = 0; i < own.count; ++i) excess += profile[i];
      const double shift = model_.has_marginals ? excess / double(own.count) : size * grand_mean_;
      for (Index i = 0; i < own.count; ++i) profile[i] -= shift;
    }
  }

  // Up to a constant, a row costs factors(g) · profile + offsets[g] in cluster g. Returns the gain.
  double find_costs(const Side& own, const Side& other, ConstMatrix<double> profiles,
                    Matrix<double> factors, double* offsets) const {
    const ScratchMatrix<double> blocks(own.clusters, other.clusters);
    sum_blocks(own, profiles, blocks);
    const bool is_scaled = !model_.is_squared && model_.has_marginals;
    const double total = grand_mean_ * double(own.count) * double(other.count);
    Vector masses(other.clusters);
    for (Index g = 0; g < own.clusters; ++g)
      add_scaled(masses.data(), blocks.at(g, 0), blocks.cols, 1.0);
    double gain = 0;
    for (Index g = 0; g < own.clusters; ++g) {
      const double mass = sum_abs(blocks.at(g, 0), blocks.cols);
      offsets[g] = own.sums.members(g) > 0 ? 0 : kLargest<double>;
      for (Index h = 0; h < other.clusters; ++h) {
        const double width = other.sums.weight(h);
        const double expected = is_scaled ? mass * (masses[h] / total) : own.sums.weight(g) * width;
        const double level = expected > 0 ? blocks(g, h) / expected : 0;
        if (model_.is_squared) {
          factors(g, h) = -2 * level, offsets[g] += width * level * level;
          gain += blocks(g, h) * level;
        } else {
          factors(g, h) = -floored_log(is_scaled || level == 0 ? level : level / grand_mean_);
          if (!is_scaled) offsets[g] += width * level;
          gain -= blocks(g, h) * factors(g, h);
        }
      }
    }
    return gain;
  }

  // A cluster that would lose all its rows keeps one, which cannot raise the objective.
  static bool adopt(Side& own, Label* next) {
    List<Index> members(own.clusters);
    for (Index i = 0; i < own.count; ++i) ++members[next[i]];
    for (bool is_settled = false; !std::exchange(is_settled, true);) {
      for (Index i = 0; i < own.count; ++i) {
        if (members[own.labels[i]] > 0) continue;
        --members[next[i]], ++members[own.labels[i]];
        next[i] = own.labels[i], is_settled = false;
      }
    }
    List<List<Move>> moves(32);
    bool has_moved = false;
    for (Index i = 0; i < own.count; ++i) {
      if (next[i] == own.labels[i]) continue;
      moves[i * 32 / own.count].push_back({i, own.labels[i], next[i]});
      own.labels[i] = next[i], has_moved = true;
    }
    own.sums.apply(moves, own.labels);
    return has_moved;
  }

  BlockModel model_;
  double grand_mean_;
};

// Σ x log x, in the frame.
double negentropy(const PlainRows& x, double scale) {
  const Index step = 1 << 14;
  Vector sums(ceil_div(x.entries(), step));
  parallel_ranges(x.entries(), step, 100 * double(x.entries()), [&](Index begin, Index end) {
    const Scratch<double> entries(end - begin);
    const auto read = [&](auto* all) { std::copy(all + begin, all + end, entries.data()); };
    x.is_sparse() ? read(x.values) : x.read(0, read);
    sums[begin / step] = sum_x_log_x(entries.data(), end - begin, scale);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// The objective with a single block. The summaries are in the frame.
double unclustered(const PlainRows& x, BlockModel model, const ColumnSummary& columns,
                   const ColumnSummary& rows, double grand_mean, double scale) {
  const double n = double(x.rows), d = double(x.cols);
  if (model.is_squared) {
    const auto scatter = [&](const Vector& means) {
      double sum = 0;
      for (const double mean : means) sum += (mean - grand_mean) * (mean - grand_mean);
      return sum;
    };
    const double within = n * dot(columns.deviation.data(), columns.deviation.data(), x.cols);
    return within + (model.has_marginals ? -d * scatter(rows.mean) : n * scatter(columns.mean));
  }
  const double flat = n * d * sum_x_log_x(&grand_mean, 1, 1);
  if (!model.has_marginals) return negentropy(x, scale) - flat;
  return negentropy(x, scale) + flat - d * sum_x_log_x(rows.mean.data(), x.rows, 1) -
         n * sum_x_log_x(columns.mean.data(), x.cols, 1);
}

}  // namespace

Index find_coclusters(const Samples& given, const Samples& transposed, BlockModel model,
                      std::span<Label> row_labels, std::span<Label> column_labels,
                      Matrix<double> means, Progress& progress) {
  const PlainRows x(given), turned(transposed);
  ColumnSummary columns(x), rows(turned);
  Frame frame(x, false), turned_frame(turned, false);
  const double unit = unit_scale(
      std::max(max_abs(columns.mean.data(), x.cols), max_abs(columns.deviation.data(), x.cols)));
  frame.scale = turned_frame.scale = unit;
  for (Vector* v : {&columns.mean, &columns.deviation, &rows.mean})
    scale(v->data(), std::ssize(*v), unit);
  const double grand_mean =
      std::accumulate(columns.mean.begin(), columns.mean.end(), 0.0) / double(x.cols);
  const double whole = unclustered(x, model, columns, rows, grand_mean, unit);
  const Alternation alternation(model, grand_mean);
  // A wild entry inflates the gain, and noise what is left.
  const auto stake = [&](double gain) { return std::min(gain, std::max(whole - gain, 0.0)); };

  const Progress settings = progress;
  Index best = 0;
  double most = 0;
  for (Index run = 0; run * x.rows < std::ssize(row_labels); ++run) {
    Side across(x, frame, rows.mean, means.rows, &row_labels[run * x.rows]);
    Side down(turned, turned_frame, columns.mean, means.cols, &column_labels[run * x.cols]);
    Progress own = settings;
    double gain = alternation.gain(across, down);
    for (own.outcome = Outcome::out_of_iterations;
         own.outcome != Outcome::converged && !own.exhausted();) {
      checkpoint();
      const bool rows_moved = alternation.step(across, down),
                 columns_moved = alternation.step(down, across);
      const double before = std::exchange(gain, alternation.gain(across, down));
      own.record(std::max(whole - gain, 0.0) / unit / (model.is_squared ? unit : 1));
      if (!(rows_moved || columns_moved) || gain - before <= own.tolerance * stake(gain))
        own.outcome = Outcome::converged;
    }
    if (run > 0 && !(gain > most * (1 + 0x1p-46) + 1e-9 * stake(most))) continue;
    best = run, most = gain, progress = own;
    fill(means, 0.0);
    for (Index g = 0; g < means.rows; ++g) {
      for (Index j = 0; j < x.cols && across.sums.members(g) > 0; ++j) {
        const double size = across.sums.weight(g) * down.sums.weight(down.labels[j]);
        means(g, down.labels[j]) += across.sums.sum(g)[j] / size / unit;
      }
    }
  }
  return best;
}

}  // namespace gramian::cluster
