#include "lowrank/top.hpp"

#include <numeric>
#include <stdexcept>

#include "blas/tile.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

constexpr Index kWidth = kTileCols<float>;  // items in a strip
constexpr Index kGroup = 64;                // queries that share a strip while it is in the cache
constexpr Index kPartEntries = 1 << 18;     // of the panels: a thread's least share of one search
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Scaled entries below this become zero, since subnormal products are slow.
constexpr double kNegligible = 0x1p-60;
static_assert(kWidth < 64, "A strip's items are the bits of a word.");

float narrowed(double x) { return std::abs(x) < kNegligible ? 0.0f : float(x); }

struct Candidate {
  double score = -kInfinity;
  Index item = -1;
};

constexpr auto is_better = [](const Candidate& a, const Candidate& b) {
  return a.score > b.score || (a.score == b.score && a.item < b.item);
};

// Puts a candidate in the place of the worst, which is the root of the heap.
void replace_worst(std::span<Candidate> heap, Candidate candidate) {
  const Index size = std::ssize(heap);
  Index at = 0;
  for (Index child = 1; child < size; at = child, child = 2 * child + 1) {
    child += child + 1 < size && is_better(heap[child], heap[child + 1]);
    if (!is_better(candidate, heap[child])) break;
    heap[at] = heap[child];
  }
  heap[at] = candidate;
}

}  // namespace

Catalogue::Catalogue(ConstMatrix<double> factors, const double* biases, double typical_norm)
    : factors_(factors),
      biases_(biases),
      item_at_(factors.rows),
      place_of_(factors.rows),
      strips_(ceil_div(factors.rows, kWidth)),
      panels_(strips_.size() * depth() * kWidth) {
  const Index count = factors.rows, k = factors.cols;
  if (!all_finite(factors.data, count * k) || !all_finite(biases, count))
    throw std::invalid_argument("The items' factors or biases contain NaN or infinity.");
  Vector norms(count), promise(count);
  for (Index i = 0; i < count; ++i) {
    norms[i] = norm(factors.at(i, 0), k);
    promise[i] = biases[i] + typical_norm * norms[i];
  }
  std::iota(item_at_.begin(), item_at_.end(), 0);
  if (all_finite(promise.data(), count))
    std::ranges::sort(item_at_, [&](Index a, Index b) { return promise[a] > promise[b]; });

  const double largest_bias = max_abs(biases, count);
  factor_scale_ = unit_scale(max_abs(norms.data(), count));
  bias_scale_ = largest_bias > 0 ? unit_scale(largest_bias) : kInfinity;
  const double work = kWorkPerEntry * double(panels_.size());
  parallel_ranges(count, 64 * kWidth, work, [&](Index begin, Index end) {
    checkpoint();
    for (Index place = begin; place < end; ++place) {
      const Index item = item_at_[place];
      place_of_[item] = std::int32_t(place);
      Strip& strip = strips_[place / kWidth];
      strip = {std::max(strip.norm, norms[item]), std::max(strip.bias, biases[item]),
               std::max(strip.bias_magnitude, std::abs(biases[item]))};
      float* const column = &panels_[place / kWidth * depth() * kWidth + place % kWidth];
      for (Index j = 0; j < k; ++j) column[j * kWidth] = narrowed(factors(item, j) * factor_scale_);
      if (largest_bias > 0) column[k * kWidth] = narrowed(biases[item] * bias_scale_);
    }
  });
}

// One thread's pass over strips for a group of queries. Each has a row of `best` as its heap.
class Catalogue::Search {
 public:
  Search(const Catalogue& catalogue, std::span<const Query> queries, Matrix<Candidate> best)
      : catalogue_(catalogue),
        count_(std::ssize(queries)),
        n_(best.cols),
        words_(catalogue.factors_.rows / 64 + 2),
        rounding_(double(catalogue.depth() + 4) * kEpsilon<float>),
        rough_(count_, catalogue.depth()),
        excluded_(count_ * words_, 0) {
    for (Index q = 0; q < count_; ++q) {
      seekers_[q] = {queries[q].factors, rough_.at(q, 0), &excluded_[q * words_], best.at(q, 0)};
      prepare(seekers_[q], queries[q].excluded);
    }
  }

  void visit(Index s) {
    const Strip& strip = catalogue_.strips_[s];
    Seeker* hopeful[kGroup + kTileRows];
    Index count = 0;
    for (Index q = 0; q < count_; ++q) {
      Seeker& seeker = seekers_[q];
      hopeful[count] = &seeker;
      count += !(seeker.norm * strip.norm + strip.bias < seeker.best->score);
    }
    Index q = 0;
    for (; count - q > kTileRows / 4; q += kTileRows) {
      if (count < q + kTileRows) std::fill(hopeful + count, hopeful + q + kTileRows, hopeful[q]);
      screen<kTileRows>(s, hopeful + q, std::min<Index>(count - q, kTileRows));
    }
    for (; q < count; ++q) screen<1>(s, hopeful + q, 1);
  }

 private:
  struct Seeker {
    const double* factors;
    float* rough;             // scaled factors, whose product with a panel is `scale` times a score
    std::uint64_t* excluded;  // a bit for each place
    Candidate* best;
    double norm = 0, scale = 1;
  };

  void prepare(Seeker& seeker, std::span<const std::int32_t> excluded) const {
    const Catalogue& c = catalogue_;
    const Index k = c.factors_.cols;
    if (!all_finite(seeker.factors, k))
      throw std::invalid_argument("A user's factors contain NaN or infinity.");
    seeker.norm = norm(seeker.factors, k) * (1 + rounding_);
    seeker.scale = unit_scale(std::max(seeker.norm / c.factor_scale_, 1 / c.bias_scale_));
    for (Index j = 0; j < k; ++j)
      seeker.rough[j] = narrowed(seeker.factors[j] * seeker.scale / c.factor_scale_);
    seeker.rough[k] = narrowed(seeker.scale / c.bias_scale_);

    const auto exclude = [&](std::uint64_t place) {
      seeker.excluded[place / 64] |= std::uint64_t{1} << place % 64;
    };
    for (const std::int32_t item : excluded) exclude(c.place_of_[item]);
    for (Index place = c.factors_.rows; place % kWidth; ++place) exclude(place);
  }

  // A float32 product below this belongs to a score below the worst of the list.
  float cutoff(const Seeker& seeker, const Strip& strip) const {
    const double error = rounding_ * (seeker.norm * strip.norm + strip.bias_magnitude);
    return float((seeker.best->score - error) * seeker.scale - rounding_ * 0x1p-30);
  }

  // The rows are scattered, which is why this is not `Tile::accumulate`.
  template <int Rows>
  GRAMIAN_NOINLINE void screen(Index s, Seeker* const* seekers, Index count) {
    const Index depth = catalogue_.depth();
    const float* panel = &catalogue_.panels_[s * depth * kWidth];
    const float* rows[Rows];
    Vec<float> sums[Rows][kTileVectors];
    const auto for_each_sum = [](const auto& body) GRAMIAN_INLINE_LAMBDA {
      repeat<Rows>([&](int i) GRAMIAN_INLINE_LAMBDA {
        repeat<kTileVectors>([&](int j) GRAMIAN_INLINE_LAMBDA { body(i, j); });
      });
    };
    for_each_sum([&](int i, int j) GRAMIAN_INLINE_LAMBDA {
      rows[i] = seekers[i]->rough;
      sums[i][j] = Vec<float>(0);
    });
    for (Index d = 0; d < depth; ++d, panel += kWidth) {
      for_each_sum([&](int i, int j) GRAMIAN_INLINE_LAMBDA {
        sums[i][j] = mul_add(Vec<float>(rows[i][d]), load(panel + j * kLanes<float>), sums[i][j]);
      });
    }
    alignas(kCacheLine) float products[Rows][kWidth];
    for_each_sum([&](int i, int j)
                     GRAMIAN_INLINE_LAMBDA { store(&products[i][j * kLanes<float>], sums[i][j]); });
    for (Index i = 0; i < count; ++i) {
      const Vec<float> least(cutoff(*seekers[i], catalogue_.strips_[s]));
      std::uint64_t passed = 0;
      for (Index j = 0; j < kWidth; j += kLanes<float>)
        passed |= (load(&products[i][j]) >= least).mask() << j;
      if (passed) admit(*seekers[i], s, products[i], passed);
    }
  }

  GRAMIAN_NOINLINE void admit(Seeker& seeker, Index s, const float* products,
                              std::uint64_t passed) {
    const Catalogue& c = catalogue_;
    const Index first = s * kWidth, shift = first % 64;
    const std::uint64_t* const words = seeker.excluded + first / 64;
    passed &= ~(words[0] >> shift | words[1] << 1 << (63 - shift));
    for (; passed; passed &= passed - 1) {
      const Index lane = std::countr_zero(passed), item = c.item_at_[first + lane];
      if (products[lane] < cutoff(seeker, c.strips_[s])) continue;
      const double product = dot(seeker.factors, c.factors_.at(item, 0), c.factors_.cols);
      const Candidate candidate{product + c.biases_[item], item};
      if (is_better(candidate, *seeker.best))
        replace_worst({seeker.best, std::size_t(n_)}, candidate);
    }
  }

  const Catalogue& catalogue_;
  Index count_, n_, words_;
  double rounding_;  // twice the relative error of a float32 product
  ScratchMatrix<float> rough_;
  Scratch<std::uint64_t> excluded_;
  Seeker seekers_[kGroup];
};

void Catalogue::top(std::span<const Query> queries, Matrix<Index> items,
                    Matrix<double> scores) const {
  if (items.empty()) return;
  const Index count = std::ssize(queries), n = items.cols, threads = available_threads();
  const Index group = std::min(kGroup, round_up(ceil_div(count, 2 * threads), kTileRows));
  // Too few queries to go round: threads then take the strips in turn, each with lists of its own.
  const Index parts =
      count > group ? 1 : std::clamp(std::ssize(panels_) / kPartEntries, Index{1}, threads);
  const double work = double(count) * double(panels_.size()) * 4;

  parallel_ranges(count, group, count > group ? work : 0, [&](Index begin, Index end) {
    const Scratch<Candidate> lists((end - begin) * parts * n, {});
    const Matrix<Candidate> best = as_rows(lists.data(), end - begin, parts * n);
    parallel_for(parts, parts > 1 ? kParallelWork : 0, [&](Index part) {
      Search search(*this, queries.subspan(begin, end - begin),
                    best.col_range(part * n, (part + 1) * n));
      for (Index s = part; s < std::ssize(strips_); s += parts) {
        if (s / parts % 256 == 255) checkpoint();
        search.visit(s);
      }
    });
    for (Index q = 0; q < best.rows; ++q) {
      if (q % 16 == 15) checkpoint();
      std::sort(best.at(q, 0), best.at(q, best.cols), is_better);
      for (Index j = 0; j < n; ++j) {
        items(begin + q, j) = best(q, j).item;
        scores(begin + q, j) = best(q, j).score;
      }
    }
  });
}

}  // namespace gramian
