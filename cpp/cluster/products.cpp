#include "cluster/products.hpp"

#include "cluster/metric.hpp"

namespace gramian::cluster {
namespace {

using Floats = Vec<float>;
constexpr Index kWidth = kLanes<float>;
constexpr Index kDepth = 64;  // columns transposed at a time, which stay in the L1 cache
constexpr Index kPerLine = kCacheLine / sizeof(float), kRunAhead = 2048;
// Centres whose sums stay in registers, beside a tile and beside four long rows.
constexpr int kGroup = 6, kLongGroup = kVectorRegisters == 32 ? 5 : 2;

// The last two groups are made even.
Index group_size(Index left, Index most) {
  return left > 2 * most ? most : left > most ? (left + 1) / 2 : left;
}

template <Metric M>
GRAMIAN_INLINE Floats add_product(Floats sum, Floats x, Floats centre) {
  return M == Metric::squared ? mul_add(x, centre, sum) : add_term<M>(sum, x - centre);
}

// Transposes up to Most columns of a batch. Shuffles that lead only to other columns compile away.
template <Index Most>
void turn(const DenseRows& x, const Index* rows, Index first, Index count, float* tile) {
  const FirstLanes<float> part(count);
  const float *const values = x.values + first, *const shifts = x.shifts + first;
  const Index stride = x.cols;
  const Floats factor(x.factor);
  for (Index r = 0; r < kBatch; r += kWidth) {
    Floats block[kWidth];
    repeat<kWidth>(
        [&](int i) GRAMIAN_INLINE_LAMBDA { block[i] = part.load(values + rows[r + i] * stride); });
    transpose<float>(block);
    repeat<std::min(Most, kWidth)>([&](int c) GRAMIAN_INLINE_LAMBDA {
      store(tile + c * kBatch + r, mul_add(block[c], factor, Floats(shifts[c])));
    });
  }
}

void fill_tile(const DenseRows& x, const Index* rows, Index first, Index depth, float* tile) {
  for (Index c = 0; c < depth; c += kWidth) {
    const Index count = std::min(kWidth, depth - c);
    (count <= 4   ? turn<4>
     : count <= 8 ? turn<8>
                  : turn<16>)(x, rows, first + c, count, tile + c * kBatch);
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
      sum = add_product<M>(sum, x, centre);
    });
  }
  for_each([&](int j, int v, Floats& sum) GRAMIAN_INLINE_LAMBDA {
    float* const to = out + j * kBatch + v * kWidth;
    store(to, is_first ? sum : sum + load(to));
  });
}

// A lane holds a row.
template <Metric M>
void score_tiles(const DenseRows& x, const Index* rows, const Centres& centres, Index count,
                 const Scores& out) {
  const Index d = centres.cols, groups = ceil_div(count, kGroup);
  // A batch of short rows in a run is over sooner than memory answers, so look further ahead.
  const bool is_run = d <= 2 * kWidth && rows[2 * kBatch - 1] - rows[0] == 2 * kBatch - 1;
  for (Index e = 0; is_run && e < kBatch * d; e += kPerLine)
    prefetch(x.values + rows[0] * d + kRunAhead + e);
  alignas(kCacheLine) float tile[kDepth * kBatch];
  Floats sizes[kBatchVectors];
  std::fill_n(sizes, kBatchVectors, Floats(0));
  for (Index first = 0; first < d; first += kDepth) {
    const Index depth = std::min(kDepth, d - first), next = first + depth < d ? first + depth : 0;
    fill_tile(x, rows, first, depth, tile);
    Floats own[kBatchVectors];
    std::fill_n(own, kBatchVectors, Floats(0));
    for (Index c = 0; c < depth; ++c) {
      repeat<kBatchVectors>(
          [&](int v) { own[v] = add_term<M>(own[v], load(tile + c * kBatch + v * kWidth)); });
    }
    repeat<kBatchVectors>([&](int v) { sizes[v] += own[v]; });

    // The next tile arrives during the products.
    const Index* const ahead = next > 0 ? rows : rows + kBatch;
    const Index reach = is_run ? 0 : std::min(kDepth, d - next);
    for (Index group = 0, j = 0, r = 0; group < groups; ++group) {
      for (; reach > 0 && r < kBatch && r * groups < kBatch * (group + 1); ++r) {
        for (Index c = 0; c < reach; c += kPerLine) prefetch(x.values + ahead[r] * d + next + c);
      }
      const Index size = group_size(count - j, kGroup);
      with_constant<kGroup>(size, [&]<int Count>() {
        score_group<M, Count>(tile, depth, &centres.rough[j * d + first], d, first == 0,
                              out.to_centre(j));
      });
      j += size;
    }
  }
  repeat<kBatchVectors>([&](int v) { store(out.to_origin() + v * kWidth, sizes[v]); });
}

// Four rows against Count centres. The first group also finds the rows' sizes.
template <Metric M, int Count, bool IsFirst>
void score_four(const DenseRows& x, const Index* rows, const float* centres, float* sizes,
                float* out) {
  const Index d = x.cols;
  const float* from[8];
  repeat<8>([&](int r) GRAMIAN_INLINE_LAMBDA { from[r] = x.values + rows[r] * d; });
  Floats sums[Count + 1][4];
  repeat<Count + 1>([&](int j) GRAMIAN_INLINE_LAMBDA {
    sums[j][0] = sums[j][1] = sums[j][2] = sums[j][3] = Floats(0);
  });
  const Floats factor(x.factor);
  for_each_vector<float>(0, d, [&](Index c, auto part) GRAMIAN_INLINE_LAMBDA {
    Floats entries[4];
    repeat<4>([&](int r) GRAMIAN_INLINE_LAMBDA {
      entries[r] = mul_add(part.load(from[r] + c), factor, load(x.shifts + c));
      if (!IsFirst) return;
      prefetch(from[r + 4] + c);
      sums[Count][r] = add_term<M>(sums[Count][r], entries[r]);
    });
    repeat<Count>([&](int j) GRAMIAN_INLINE_LAMBDA {
      const Floats centre = part.load(centres + j * d + c);
      repeat<4>([&](int r) GRAMIAN_INLINE_LAMBDA {
        sums[j][r] = add_product<M>(sums[j][r], entries[r], centre);
      });
    });
  });
  repeat<Count + IsFirst>([&](int j) GRAMIAN_INLINE_LAMBDA {
    store_sums<float>(j < Count ? out + j * kBatch : sizes, sums[j][0], sums[j][1], sums[j][2],
                      sums[j][3]);
  });
}

// A lane holds a column. Against a few centres, long rows do not repay a transposition.
template <Metric M>
void score_long(const DenseRows& x, const Index* rows, const Centres& centres, Index count,
                const Scores& out) {
  for (Index r = 0; r < kBatch; r += 4) {
    for (Index j = 0, size; j < count; j += size) {
      size = group_size(count - j, kLongGroup);
      with_constant<kLongGroup>(size, [&]<int Count>() {
        (j == 0 ? score_four<M, Count, true>
                : score_four<M, Count, false>)(x, rows + r, &centres.rough[j * x.cols],
                                               out.to_origin() + r, out.to_centre(j) + r);
      });
    }
  }
}

// A lane holds a centre, until the end.
template <Metric M>
void score_entries(const Samples& x, const float* values, const Index* rows, const Centres& centres,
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

Index dense_roundings(Index cols) { return std::min(cols, kDepth) + cols / kWidth; }

void score_dense(const DenseRows& x, const Index* rows, const Centres& centres, Index count,
                 const Scores& out) {
  if (centres.metric == Metric::manhattan)
    return score_tiles<Metric::manhattan>(x, rows, centres, count, out);
  if (x.cols >= 64 + 8 * count && count <= 30)
    return score_long<Metric::squared>(x, rows, centres, count, out);
  score_tiles<Metric::squared>(x, rows, centres, count, out);
}

void score_sparse(const Samples& x, const float* values, const Index* rows, const Centres& centres,
                  Index count, const Scores& out) {
  with_metric(centres.metric,
              [&]<Metric M>() { score_entries<M>(x, values, rows, centres, count, out); });
}

}  // namespace gramian::cluster
