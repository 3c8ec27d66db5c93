#include "cluster/rough.hpp"

#include <atomic>

#include "blas/copy.hpp"
#include "cluster/metric.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {
namespace {

using Floats = Vec<float>;
constexpr Index kWidth = kLanes<float>;
constexpr Index kDepth = 64;        // columns transposed at a time, which stay in the L1 cache
constexpr int kGroup = 6;           // centres whose sums stay in registers
constexpr float kTiny = 0x1p-100f;  // covers underflow
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Transposes Count columns of kWidth rows. Shuffles that lead only to other columns compile away.
template <Index Count>
GRAMIAN_INLINE void turn(const float* first, Index stride, const Index* rows, float* tile) {
  Floats block[kWidth];
  repeat<kWidth>([&](int r) GRAMIAN_INLINE_LAMBDA { block[r] = load(first + rows[r] * stride); });
  transpose<float>(block);
  repeat<Count>([&](int c) GRAMIAN_INLINE_LAMBDA { store(tile + c * kBatch, block[c]); });
}

void fill_tile(const float* first, Index stride, const Index* rows, Index depth, float* tile) {
  for (Index r = 0; r < kBatch; r += kWidth) {
    for (Index c = 0; c < depth; c += kWidth) {
      if (depth - c <= 4) {
        turn<4>(first + c, stride, rows + r, tile + c * kBatch + r);
      } else {
        turn<kWidth>(first + c, stride, rows + r, tile + c * kBatch + r);
      }
    }
  }
}

// Adds a tile's share to the scores of Count centres.
template <Metric M, int Count>
void score_group(const float* tile, Index depth, const float* centres, Index stride, bool is_first,
                 float* out) {
  Floats sums[Count][kBatchVectors];
  const auto for_each = [&](const auto& body) GRAMIAN_INLINE_LAMBDA {
    repeat<Count>([&](int j) GRAMIAN_INLINE_LAMBDA {
      repeat<kBatchVectors>([&](int v) GRAMIAN_INLINE_LAMBDA { body(j, v, sums[j][v]); });
    });
  };
  for_each([](int, int, Floats& sum) GRAMIAN_INLINE_LAMBDA { sum = Floats(0); });
  for (Index c = 0; c < depth; ++c, tile += kBatch) {
    for_each([&](int j, int v, Floats& sum) GRAMIAN_INLINE_LAMBDA {
      const Floats x = load(tile + v * kWidth), centre(centres[j * stride + c]);
      sum = M == Metric::squared ? mul_add(x, centre, sum) : add_term<M>(sum, x - centre);
    });
  }
  for_each([&](int j, int v, Floats& sum) GRAMIAN_INLINE_LAMBDA {
    float* const to = out + j * kBatch + v * kWidth;
    store(to, is_first ? sum : sum + load(to));
  });
}

template <Metric M>
void score_dense(const float* values, const Index* rows, const Centres& centres, Index count,
                 const Scores& out) {
  const Index d = centres.cols, groups = ceil_div(count, kGroup);
  const bool is_run = rows[2 * kBatch - 1] - rows[0] < 2 * kBatch;
  alignas(kCacheLine) float tile[kDepth * kBatch];
  Floats sizes[kBatchVectors];
  std::fill_n(sizes, kBatchVectors, Floats(0));
  for (Index first = 0; first < d; first += kDepth) {
    const Index depth = std::min(kDepth, d - first), next = first + depth < d ? first + depth : 0;
    fill_tile(values + first, d, rows, depth, tile);
    Floats own[kBatchVectors];
    std::fill_n(own, kBatchVectors, Floats(0));
    for (Index c = 0; c < depth; ++c) {
      repeat<kBatchVectors>(
          [&](int v) { own[v] = add_term<M>(own[v], load(tile + c * kBatch + v * kWidth)); });
    }
    repeat<kBatchVectors>([&](int v) { sizes[v] += own[v]; });

    // The next tile arrives during the products.
    const Index* const ahead = next > 0 ? rows : rows + kBatch;
    const Index reach = is_run && d <= 8 ? 0 : std::min(kDepth, d - next);
    for (Index group = 0, j = 0, r = 0; group < groups; ++group) {
      for (; reach > 0 && r < kBatch && r * groups < kBatch * (group + 1); ++r) {
        for (Index c = 0; c < reach; c += kCacheLine / 4)
          prefetch(values + ahead[r] * d + next + c);
      }
      const Index size = count - j > 2 * kGroup ? kGroup
                         : count - j > kGroup   ? (count - j + 1) / 2
                                                : count - j;
      with_constant<kGroup>(size, [&]<int Count>() {
        score_group<M, Count>(tile, depth, &centres.rough[j * d + first], d, first == 0,
                              out.to_centre(j));
      });
      j += size;
    }
  }
  repeat<kBatchVectors>([&](int v) { store(out.to_origin() + v * kWidth, sizes[v]); });
}

// Here a lane holds a centre, until the end.
template <Metric M>
void score_sparse(const Samples& x, const float* values, const Index* rows, const Centres& centres,
                  Index count, const Scores& out) {
  const Index offset = x.starts[0], stride = centres.stride;
  for (Index first = 0; first < kBatch; first += kWidth) {
    for (Index j = 0; j < count; j += kWidth) {
      const float* const table = centres.transposed.data() + j;
      Floats block[kWidth];
      for (Index r = 0; r < kWidth; ++r) {
        const Index begin = x.starts[rows[first + r]], end = x.starts[rows[first + r] + 1];
        const auto add = [&](Floats sum, Floats& size, Index e) GRAMIAN_INLINE_LAMBDA {
          const Floats entry(values[e - offset]);
          size = add_term<M>(size, entry);
          const Floats centre = load(table + x.columns[e] * stride);
          return M == Metric::squared ? mul_add(entry, centre, sum)
                                      : add_term<M>(sum, entry - centre) - abs(centre);
        };
        Floats even(0), odd(0), even_size(0), odd_size(0);
        Index e = begin;
        for (; e + 1 < end; e += 2) even = add(even, even_size, e), odd = add(odd, odd_size, e + 1);
        block[r] = (e < end ? add(even, even_size, e) : even) + odd;
        out.to_origin()[first + r] = (even_size + odd_size).first();
      }
      transpose<float>(block);
      for (Index c = 0; c < kWidth; ++c) store(out.to_centre(j + c) + first, block[c]);
    }
  }
}

}  // namespace

// Loads may pass the last row by a vector.
RoughRows::RoughRows(const PlainRows& exact_, Metric metric)
    : exact(exact_), metric_(metric), values_(exact.entries() + kWidth) {
  std::fill(values_.end() - kWidth, values_.end(), 0.0f);
  Index terms = std::min(exact.cols, kDepth) + exact.cols / kDepth;
  if (exact.is_sparse()) {
    terms = 0;
    for (Index i = 0; i < exact.rows; ++i) {
      terms = std::max(terms, exact.starts[i + 1] - exact.starts[i]);
    }
  }
  // Rounding is relative to (‖x‖ + ‖c‖)² ≤ (2 ‖x‖ + ‖x - c‖)² ≤ 5 (‖x‖² + ‖x - c‖²).
  doubt_ = 6 * float(terms + 8) * 0x1p-24f;
}

float RoughRows::convert(const Frame& frame) {
  const Index run = std::ssize(frame.origin);
  std::atomic<float> largest = 0;
  parallel_rows(exact.rows, exact.width() + 1, [&](Index begin, Index end) {
    float own = 0;
    const auto note = [&](float sum) { own = std::isnan(sum) ? kInfinity : std::max(own, sum); };
    if (exact.is_sparse()) {
      const Index first = exact.starts[begin], n = exact.starts[end] - first;
      float* const to = values_.data() + (first - exact.starts[0]);
      for (Index e = 0; e < n; ++e) to[e] = float(exact.values[first + e] * frame.scale);
      note(sum_abs(to, n));
    } else {
      exact.read(0, [&](auto* from) {
        for (Index e = begin * exact.cols, last = end * exact.cols; e < last; e += run) {
          shift_and_round(from + e, frame, std::min(run, last - e), values_.data() + e);
          note(sum_abs(values_.data() + e, std::min(run, last - e)));
        }
      });
    }
    for (float seen = largest; own > seen && !largest.compare_exchange_weak(seen, own);) {
    }
  });
  return largest;
}

void RoughRows::score(const Index* rows, const Centres& centres, Index count,
                      const Scores& out) const {
  with_metric(metric_, [&]<Metric M>() {
    if (exact.is_sparse()) return score_sparse<M>(exact, values_.data(), rows, centres, count, out);
    score_dense<M>(values_.data(), rows, centres, count, out);
  });
  const bool is_squared = metric_ == Metric::squared;
  if (!is_squared && !exact.is_sparse()) return;
  for (Index r = 0; r < kBatch; r += kWidth) {
    const Floats size = is_squared ? load(out.to_origin() + r) : Floats(0);
    for (Index j = 0; j < count; ++j) {
      store(out.to_centre(j) + r, load(out.to_centre(j) + r) + (size + centres.rough_sizes[j]));
    }
  }
}

Index RoughRows::task_rows(Index centres) const {
  const Index most = std::min<Index>(8192, Index(2e8 / work(centres)) + 1);
  return round_up(std::min(most, std::max<Index>(ceil_div(exact.rows, 32), 128)), kBatch);
}

void RoughRows::find_nearest(const Index* rows, Index count, const Centres& centres,
                             const Scores& scores, Label* labels, float* slacks) const {
  using Labels = xsimd::batch<Label, Arch>;
  score(rows, centres, centres.count, scores);
  for (Index r = 0; r < count; r += kWidth) {
    Floats best = load(scores.to_centre(0) + r), second(kLargest<float> / 4);
    Labels label(0);
    for (Index j = 1; j < centres.count; ++j) {
      const Floats found = load(scores.to_centre(j) + r);
      label = xsimd::select(xsimd::batch_bool_cast<Label>(found < best), Labels(Label(j)), label);
      second = min(second, max(best, found));
      best = min(best, found);
    }
    const Floats size = load(scores.to_origin() + r), floor = size * doubt_ + kTiny;
    const Floats upper = mul_add(best, Floats(1 + doubt_), floor);
    const Floats lower = second * (1 - doubt_) - floor;
    const auto is_sure = (upper < lower) & (size < Floats(0x1p100f));
    const Floats slack = metric_ == Metric::squared ? sqrt(lower) - sqrt(upper) : lower - upper;
    store(slacks + r, xsimd::select(is_sure, slack, Floats(0)));
    label.store_unaligned(labels + r);
    for (unsigned open = lanes::bits(!is_sure); open; open &= open - 1) {
      const Index lane = std::countr_zero(open);
      if (r + lane >= count) break;
      const bool is_bounded = doubt_ < 0.5f && scores.to_origin()[r + lane] < 0x1p100f;
      const float limit =
          is_bounded ? lanes::unpack((upper + floor) / (1 - doubt_))[lane] : kInfinity;
      labels[r + lane] = settle(rows[r + lane], centres, scores.to_centre(0) + r + lane, limit);
    }
  }
}

// The nearest of the centres whose scores do not rule them out.
Label RoughRows::settle(Index row, const Centres& centres, const float* scores, float limit) const {
  Label label = 0;
  double least = kInfinity;
  for (Index j = 0; j < centres.count; ++j) {
    if (scores[j * kBatch] > limit) continue;
    const double distance = centres.distance(exact, row, j);
    if (distance < least) least = distance, label = Label(j);
  }
  return label;
}

}  // namespace gramian::cluster
