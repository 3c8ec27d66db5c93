#include "graph/inflow.hpp"

#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"

namespace gramian::graph {
namespace {

constexpr int kWidestBand = 16;  // as a power of two: half a megabyte of sums

bool has_equal_weights(const Adjacency& a) {
  std::atomic<bool> is_equal = true;
  for_node_ranges(a, [&](Range nodes) {
    const auto bits = [&](Index e) { return std::bit_cast<std::uint64_t>(a.weights[e]); };
    std::uint64_t differences = 0;
    for (Index e = a.starts[nodes.begin], end = a.starts[nodes.end]; e < end; ++e)
      differences |= bits(e) ^ bits(0);
    if (differences) is_equal = false;
  });
  return is_equal;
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
        common_weight_(a.entries() > 0 && has_equal_weights(a) ? a.weights[0] : 0),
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
  const double common_weight_;  // zero if the weights differ
  List<Index> firsts_;
  Scratch<Node> sources_;
  Scratch<std::uint16_t> places_;  // of the targets, within their band
  Scratch<double> weights_;
};

}  // namespace

std::unique_ptr<LinearOperator> operator_of(const Adjacency& a) {
  return sparse_operator({a.size, a.size, a.entries(), false, Dtype::float64, Dtype::int32,
                          a.weights, a.targets, a.starts},
                         nullptr);
}

std::unique_ptr<LinearOperator> inflow_operator(const Adjacency& a, bool is_symmetric) {
  if (is_symmetric && !is_scattered(a)) return operator_of(a);
  return std::make_unique<BandedInflow>(a);
}

}  // namespace gramian::graph
