// Hartigan's method: a sample moves whenever that lowers the inertia, counting the shift of both
// centres. So it ends even for an indefinite kernel, and never where Lloyd's steps could go on.
//
// The squared distance from sample i to the centre of C is kᵢᵢ - 2 linkᵢ / W + cohesion / W², with
// W = Σ wⱼ, linkᵢ = Σ wⱼ kᵢⱼ and cohesion = Σ wⱼ linkⱼ, each over j in C.
#include "embedding/kernel_kmeans.hpp"

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
using Labels = List<std::int32_t>;

struct Problem {
  ConstMatrix<double> k;
  const double* weights;
  Index clusters;
  Vector diagonal;
  double noise;  // of a squared distance
};

Index pick(const Vector& running_sums, double draw) {
  const auto at = std::ranges::upper_bound(running_sums, draw * running_sums.back());
  return std::min<Index>(at - running_sums.begin(), std::ssize(running_sums) - 1);
}

// Labels each sample by the nearest of the seeds that greedy k-means++ picks.
Labels seed(const Problem& p, Values draws) {
  const Index n = p.k.rows, trials = (std::ssize(draws) - 1) / std::max<Index>(p.clusters - 1, 1);
  Labels labels(n);
  Vector nearest(n, kLargest<double>), trial(n), best(n), running_sums(n);
  const auto cost_with = [&](Index s) {
    const double* const row = p.k.at(s, 0);
    return fold_sum<double>(n, [&](V sum, Index i, auto lanes) {
      const V shared = lanes.load(row + i);
      const V apart = (lanes.load(&p.diagonal[i]) - shared) + (p.diagonal[s] - shared);
      const V least = min(max(apart, V(0)), lanes.load(&nearest[i]));
      lanes.store(&trial[i], least);
      return mul_add(least, lanes.load(p.weights + i), sum);
    });
  };
  for (Index c = 0, drawn = 0; c < p.clusters; ++c, checkpoint()) {
    double total = 0, lowest = 0;
    for (Index i = 0; i < n; ++i) running_sums[i] = total += p.weights[i] * (c ? nearest[i] : 1);
    for (Index t = 0; t < (c ? trials : 1); ++t) {
      const double cost = cost_with(pick(running_sums, draws[drawn++]));
      if (t == 0 || cost < lowest) lowest = cost, best.swap(trial);
    }
    for (Index i = 0; i < n; ++i) labels[i] = best[i] < nearest[i] ? std::int32_t(c) : labels[i];
    nearest.swap(best);
  }
  return labels;
}

class Run {
 public:
  Run(const Problem& p, Labels start)
      : labels(std::move(start)), p_(p), n_(p.k.rows), links_(p.clusters * n_) {
    for (Index i = 0; i < n_; checkpoint_at(++i << 6 | 63)) link(i, 1);
    total_up();
  }

  // Returns whether any sample moved.
  bool sweep() {
    bool has_moved = false;
    for (Index i = 0; i < n_; checkpoint_at(++i << 4 | 15)) {
      const Index from = labels[i];
      const double w = p_.weights[i], rest = groups_[from].weight - w;
      if (groups_[from].size == 1 || !(rest > 0)) continue;
      // What leaving saves and what joining costs, per unit of weight.
      double best = (distance(i, from) - p_.noise) * groups_[from].weight / rest;
      Index to = from;
      for (Index c = 0; c < p_.clusters; ++c) {
        const double weight = groups_[c].weight, cost = distance(i, c) * weight;
        if (c != from && cost < best * (weight + w)) best = cost / (weight + w), to = c;
      }
      if (to == from) continue;
      enrol(i, -1), labels[i] = std::int32_t(to), enrol(i, 1);
      has_moved = true;
    }
    total_up();
    return has_moved;
  }

  double inertia() const {
    double sum = 0;
    for (Index i = 0; i < n_; ++i) sum += p_.weights[i] * distance(i, labels[i]);
    return sum;
  }

  Labels labels;

 private:
  struct Group {
    Index size = 0;
    double weight = 0, cohesion = 0, inverse = 0;  // 1 / weight
  };

  double distance(Index i, Index c) const {
    const Group& g = groups_[c];
    return p_.diagonal[i] + (g.cohesion * g.inverse - 2 * links_[c * n_ + i]) * g.inverse;
  }

  void link(Index i, double sign) {
    add_scaled(&links_[labels[i] * n_], p_.k.at(i, 0), n_, sign * p_.weights[i]);
  }

  // Adds a sample to the cluster of its label, or with a sign of -1 takes it out.
  void enrol(Index i, int sign) {
    Group& g = groups_[labels[i]];
    const double w = sign * p_.weights[i];
    g.cohesion += w * (2 * links_[labels[i] * n_ + i] + w * p_.diagonal[i]);
    g.size += sign, g.weight += w, g.inverse = 1 / g.weight;
    link(i, sign);
  }

  void total_up() {
    groups_.assign(p_.clusters, {});
    for (Index i = 0; i < n_; ++i) {
      Group& g = groups_[labels[i]];
      ++g.size, g.weight += p_.weights[i], g.cohesion += p_.weights[i] * links_[labels[i] * n_ + i];
    }
    for (Group& g : groups_) g.inverse = g.size ? 1 / g.weight : 0;
  }

  const Problem& p_;
  const Index n_;
  Vector links_;
  List<Group> groups_;
};

}  // namespace

KernelClustering kernel_kmeans(ConstMatrix<double> k, const double* weights, Index clusters,
                               ConstMatrix<double> draws, std::span<const Index> start,
                               Index most_sweeps) {
  Problem p{k, weights, clusters, Vector(k.rows), 0};
  for (Index i = 0; i < k.rows; ++i) p.diagonal[i] = k(i, i);
  p.noise = 1e-14 * std::max(max_abs(p.diagonal.data(), k.rows), max_abs(k.data, k.rows));

  std::vector<KernelClustering> runs(start.empty() ? draws.rows : 1);
  parallel_for(std::ssize(runs), 100 * double(k.size()), [&](Index r) {
    Run run(p, start.empty() ? seed(p, Values(draws.at(r, 0), draws.cols))
                             : Labels(start.begin(), start.end()));
    KernelClustering& found = runs[r];
    while (!found.has_converged && found.sweeps < most_sweeps)
      found.has_converged = !run.sweep(), ++found.sweeps;
    found.inertia = run.inertia(), found.labels = std::move(run.labels);
  });
  // Rounding must not choose among runs that found the same clusters under other numbers.
  const double margin = p.noise * sum_abs(weights, k.rows);
  const KernelClustering* best = &runs[0];
  for (const KernelClustering& run : runs)
    best = run.inertia < best->inertia - margin ? &run : best;
  return *best;
}

}  // namespace gramian
