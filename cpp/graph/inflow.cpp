#include "graph/inflow.hpp"

#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"
#include "simd/vec.hpp"

namespace gramian::graph {
namespace {

constexpr int kWidestBand = 16;  // as a power of two: half a megabyte of sums

// Zero if the weights differ.
double common_weight(const Adjacency& a) {
  std::atomic<bool> is_equal = true;
  for_node_ranges(a, [&](Range nodes) {
    const auto bits = [&](Index e) { return std::bit_cast<std::uint64_t>(a.weights[e]); };
    std::uint64_t differences = 0;
    for (Index e = a.starts[nodes.begin], end = a.starts[nodes.end]; e < end; ++e)
      differences |= bits(e) ^ bits(0);
    if (differences) is_equal = false;
  });
  return is_equal && a.entries() > 0 ? a.weights[0] : 0;
}

// Whether many edges lead too far for the cache.
bool is_scattered(const Adjacency& a) {
  Index far = 0;
  for (Index k = 0; k < 64 && a.entries() > 0; ++k) {
    const Index e = Index(random_bits(k) % std::uint64_t(a.entries()));
    const Index i = std::upper_bound(a.starts, a.starts + a.size, e) - a.starts;
    far += std::abs(a.targets[e] - i) >> kWidestBand > 0;
  }
  return far > 8;
}

// A list of edges for each band of targets, in order of source. A band's sums stay in the cache
// while x streams past, and bands share nothing. Sorting the edges costs about as much as one
// product by rows, which misses the cache at each entry.
class BandedInflow final : public StreamedOperator {
 public:
  explicit BandedInflow(const Adjacency& a)
      : StreamedOperator(a.size, a.size, double(a.entries())),
        shift_(band_shift(a)),
        bands_(ceil_div(a.size, Index{1} << shift_)),
        common_weight_(common_weight(a)),
        firsts_(bands_ + 1),
        sources_(a.entries()),
        places_(a.entries()),
        weights_(common_weight_ ? 0 : a.entries()) {
    const Index step = ceil_div(a.size, bands_ == 1 ? 1 : 64), pieces = ceil_div(a.size, step);
    const double work = kWorkPerEntry * cost;
    const int shift = shift_;
    const ScratchMatrix<Index> next(pieces, bands_);
    parallel_ranges(a.size, step, work, [&](Index begin, Index end) {
      Index* const counts = next.at(begin / step, 0);
      std::fill_n(counts, bands_, 0);
      if (bands_ == 1) return void(*counts = a.entries());
      for (Index e = a.starts[begin], last = a.starts[end]; e < last; ++e)
        ++counts[a.targets[e] >> shift];
    });
    for (Index band = 0, sum = 0; band < bands_; firsts_[++band] = sum)
      for (Index p = 0; p < pieces; ++p) sum += std::exchange(next(p, band), sum);
    parallel_ranges(a.size, step, work, [&](Index begin, Index end) {
      checkpoint();
      Index* const slots = next.at(begin / step, 0);
      Node* const sources = sources_.data();
      std::uint16_t* const places = places_.data();
      double* const weights = common_weight_ ? nullptr : weights_.data();
      for (Index i = begin; i < end; ++i) {
        for (Index e = a.starts[i], last = a.starts[i + 1]; e < last; ++e) {
          const Node j = a.targets[e];
          const Index at = slots[j >> shift]++;
          sources[at] = Node(i), places[at] = std::uint16_t(j & ((1 << shift) - 1));
          if (weights) weights[at] = a.weights[e];
        }
      }
    });
  }

  double stream(Transpose, const double* x, Visit visit, double*) override {
    Scratch<double> results(bands_);
    parallel_for(bands_, kWorkPerEntry * cost, [&](Index band) {
      const Range targets{band << shift_, std::min((band + 1) << shift_, rows)};
      Scratch<double> block(targets.size(), 0.0);
      add_band({firsts_[band], firsts_[band + 1]}, x, block.data());
      if (const double weight = common_weight_; weight != 0 && weight != 1)
        for (double& sum : block) sum *= weight;
      results[band] = visit(targets, block.data());
    });
    return std::accumulate(results.begin(), results.end(), 0.0);
  }

 private:
  // About 16 bands, if there is work for them.
  static int band_shift(const Adjacency& a) {
    const Index bands = std::clamp<Index>(a.entries() >> 16, 1, 16);
    return std::min(int(std::bit_width(std::uint64_t((a.size - 1) / bands))), kWidestBand);
  }

  void add_band(Range edges, const double* x, double* sums) const {
    const Node* const sources = sources_.data();
    const std::uint16_t* const places = places_.data();
    const double* const weights = weights_.data();
    const auto add_all = [&](auto flow) {
      Index e = edges.begin;
      for (; e + 4 <= edges.end; e += 4)
        for (Index k = e; k < e + 4; ++k) sums[places[k]] += flow(k);
      for (; e < edges.end; ++e) sums[places[e]] += flow(e);
    };
    if (common_weight_) return add_all([=](Index e) { return x[sources[e]]; });
    add_all([=](Index e) { return weights[e] * x[sources[e]]; });
  }

  const int shift_;
  const Index bands_;
  const double common_weight_;
  List<Index> firsts_;
  Scratch<Node> sources_;
  Scratch<std::uint16_t> places_;  // of the targets, within their band
  Scratch<double> weights_;
};

// For a small graph, where sums in memory would keep waiting for one another. Targets with about
// as many sources go in teams, whose sums advance in step in registers. Lists that run short are
// padded with a node whose value is zero.
class TeamedInflow final : public LinearOperator {
 public:
  explicit TeamedInflow(const Adjacency& a)
      : LinearOperator(a.size, a.size, double(a.entries())),
        common_weight_(common_weight(a)),
        targets_(round_up(a.size, kTeam), Node(a.size)),
        values_(a.size + 1, 0.0),
        sums_(a.size + 1) {
    Scratch<Node> next(a.size, 0), places(a.size + 2, 0);
    for (const Node j : std::span(a.targets, a.entries())) ++next[j];
    const auto shortness = [&](Node j) { return std::max<Index>(a.size - next[j], 0); };
    for (Node j = 0; j < a.size; ++j) ++places[shortness(j) + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (Node j = 0; j < a.size; ++j) targets_[places[shortness(j)]++] = j;

    Index slots = 0;
    for (Index t = 0; t < a.size; t += kTeam) {
      Index longest = 0;
      for (Index k = 0; k < std::min<Index>(kTeam, a.size - t); ++k)
        longest = std::max<Index>(longest, std::exchange(next[targets_[t + k]], Node(slots + k)));
      ends_.push_back(slots += kTeam * longest);
    }
    sources_.resize(slots, Node(a.size)), weights_.resize(common_weight_ ? 0 : slots);
    for (Node i = 0; i < a.size; ++i) {
      for (Index e = a.starts[i], last = a.starts[i + 1]; e < last; ++e) {
        const Index at = std::exchange(next[a.targets[e]], next[a.targets[e]] + kTeam);
        sources_[at] = i;
        if (!common_weight_) weights_[at] = a.weights[e];
      }
    }
  }

  void apply(Transpose, const double* x, double* y) override {
    const double factor = common_weight_ ? common_weight_ : 1;
    for_each_vector<double>(0, rows, [=, values = values_.data()](Index i, auto lanes) {
      lanes.store(values + i, lanes.load(x + i) * factor);
    });
    const auto add_all = [&](auto flow) {
      for (Index team = 0, e = 0; team < std::ssize(ends_); ++team) {
        double sums[kTeam] = {};
        for (const Index end = ends_[team]; e < end; e += kTeam)
          for (Index k = 0; k < kTeam; ++k) sums[k] += flow(e + k);
        for (Index k = 0; k < kTeam; ++k) sums_[targets_[team * kTeam + k]] = sums[k];
      }
    };
    common_weight_ ? add_all([&](Index e) { return values_[sources_[e]]; })
                   : add_all([&](Index e) { return weights_[e] * values_[sources_[e]]; });
    std::copy_n(sums_.data(), rows, y);
  }

 private:
  static constexpr Node kTeam = 8;

  const double common_weight_;
  List<Node> targets_, sources_;
  List<Index> ends_;  // of each team's slots
  Vector weights_, values_, sums_;
};

}  // namespace

std::unique_ptr<LinearOperator> operator_of(const Adjacency& a) {
  return sparse_operator({a.size, a.size, a.entries(), false, Dtype::float64, Dtype::int32,
                          a.weights, a.targets, a.starts},
                         nullptr);
}

std::unique_ptr<LinearOperator> inflow_operator(const Adjacency& a, bool is_symmetric) {
  if (a.size + a.entries() < 1 << (is_symmetric ? 16 : 17))
    return std::make_unique<TeamedInflow>(a);
  if (is_symmetric && !is_scattered(a)) return operator_of(a);
  return std::make_unique<BandedInflow>(a);
}

}  // namespace gramian::graph
