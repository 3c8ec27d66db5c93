// One sample as stochastic steps read it: dense or sparse, and centred on the fly.
#pragma once

#include "blas/vector.hpp"
#include "data/samples.hpp"

namespace gramian {

// A row's product with w, and its squared length when each column is weighed by its rate.
struct RowProducts {
  double score, reach;
};

template <Real T>
struct DenseRows {
  using V = Vec<double>;
  ConstMatrix<T> x;
  const double* centres;  // this and every vector below is padded with zeros to whole vectors

  // Calls body(j, entries) for each vector of columns, where entries(g) is row g's part of it.
  template <int Count, class Body>
  GRAMIAN_INLINE void for_each(const Index* rows, const Body& body) const {
    const T* row[Count];
    repeat<Count>([&](int g) { row[g] = x.at(rows[g], 0); });
    const double* const shifts = centres;
    const Index n = x.cols;
    Index j = 0;
    for (; j + kLanes<double> <= n; j += kLanes<double>) {
      body(j, [&, shift = load(shifts + j)](int g)
                  GRAMIAN_INLINE_LAMBDA { return load_as<double>(row[g] + j) - shift; });
    }
    if (j == n) return;
    body(j, [&](int g) GRAMIAN_INLINE_LAMBDA {
      return load_first<double>(row[g] + j, n - j) - load(shifts + j);
    });
  }

  GRAMIAN_INLINE void prefetch_row(Index i) const {
    const Index bytes = std::min<Index>(x.cols * sizeof(T), 2048);
    for (Index b = 0; b < bytes + 56; b += 64)
      prefetch(reinterpret_cast<const char*>(x.at(i, 0)) + b);
  }
  GRAMIAN_INLINE void prefetch_start(Index) const {}

  // Several rows at a time share their loads of w and of the rates.
  template <int Count>
  GRAMIAN_INLINE std::array<RowProducts, Count> products(const Index* rows, const double* w,
                                                         const double* rates) const {
    static_assert(Count == 1 || Count == 4);
    V scores[4] = {V(0), V(0), V(0), V(0)}, reaches[4] = {V(0), V(0), V(0), V(0)};
    for_each<Count>(rows, [&](Index j, const auto& entries) GRAMIAN_INLINE_LAMBDA {
      const V coefficients = load(w + j), rate = load(rates + j);
      repeat<Count>([&](int g) GRAMIAN_INLINE_LAMBDA {
        const V z = entries(g);
        scores[g] = mul_add(z, coefficients, scores[g]);
        reaches[g] = mul_add(z * z, rate, reaches[g]);
      });
      // A lone row alternates between two sums, to hide their latency.
      if (Count == 1) std::swap(scores[0], scores[1]), std::swap(reaches[0], reaches[1]);
    });
    double sums[8];
    if constexpr (Count == 1) {
      store_sums(sums, scores[0] + scores[1], reaches[0] + reaches[1], V(0), V(0));
    } else {
      store_sums(sums, scores[0], reaches[0], scores[1], reaches[1]);
      store_sums(sums + 4, scores[2], reaches[2], scores[3], reaches[3]);
    }
    std::array<RowProducts, Count> found;
    repeat<Count>([&](int g) { found[g] = {sums[2 * g], sums[2 * g + 1]}; });
    return found;
  }

  // w += rates Σ factor x
  template <int Count>
  GRAMIAN_INLINE void add(const Index* rows, std::array<double, Count> factors, const double* rates,
                          double* w) const {
    for_each<Count>(rows, [&](Index j, const auto& entries) GRAMIAN_INLINE_LAMBDA {
      V sum = entries(0) * factors[0];
      repeat<Count - 1>([&](int g) GRAMIAN_INLINE_LAMBDA {
        sum = mul_add(entries(g + 1), V(factors[g + 1]), sum);
      });
      store(w + j, mul_add(sum, load(rates + j), load(w + j)));
    });
  }

  // Calls body.operator()<V>(j) over the columns that any of the rows has.
  template <class Body>
  GRAMIAN_INLINE void for_touched(std::span<const Index>, const Body& body) {
    for (Index j = 0; j < x.cols; j += kLanes<double>) body.template operator()<V>(j);
  }
};

struct SparseRows {
  const Samples& x;
  const double* centres;  // zero but for full columns
  std::vector<Index> last_batch = {};
  Index batches = 0;
  // The same for every row, since a loop of varying length costs a mispredicted branch.
  Index prefetched = std::min<Index>(x.entries() / x.rows + 8, 128);

  GRAMIAN_INLINE void prefetch_row(Index i) const {
    const Index begin = x.starts[i], end = begin + prefetched;
    for (Index e = begin; e < end; e += 16)
      prefetch(x.values + e), prefetch(x.values + e + 8), prefetch(x.columns + e);
  }
  GRAMIAN_INLINE void prefetch_start(Index i) const { prefetch(x.starts + i); }

  // Calls body<Count>(columns, entries) for row i, a few stored entries at a time.
  template <class Body>
  GRAMIAN_INLINE void for_each(Index i, const Body& body) const {
    const std::int32_t *at = x.columns + x.starts[i], *const end = x.columns + x.starts[i + 1];
    const double *value = x.values + x.starts[i], *const shifts = centres;
    for (; !shifts && at + 4 <= end; at += 4, value += 4) body.template operator()<4>(at, value);
    for (; at < end; ++at, ++value) {
      const double entry = shifts ? *value - shifts[*at] : *value;
      body.template operator()<1>(at, &entry);
    }
  }

  template <int Count>
  GRAMIAN_INLINE std::array<RowProducts, Count> products(const Index* rows, const double* w,
                                                         const double* rates) const {
    std::array<RowProducts, Count> found;
    for (int g = 0; g < Count; ++g) {
      double scores[2] = {}, reaches[2] = {};
      for_each(rows[g], [&]<int N>(const std::int32_t* at, const double* z) GRAMIAN_INLINE_LAMBDA {
        repeat<N>([&](int e) GRAMIAN_INLINE_LAMBDA {
          scores[e % 2] = mul_add(z[e], w[at[e]], scores[e % 2]);
          reaches[e % 2] = mul_add(z[e] * z[e], rates[at[e]], reaches[e % 2]);
        });
      });
      found[g] = {scores[0] + scores[1], reaches[0] + reaches[1]};
    }
    return found;
  }

  template <int Count>
  GRAMIAN_INLINE void add(const Index* rows, std::array<double, Count> factors, const double* rates,
                          double* w) const {
    for (int g = 0; g < Count; ++g) {
      const double factor = factors[g];
      if (factor == 0) continue;
      for_each(rows[g], [=]<int N>(const std::int32_t* at, const double* z) GRAMIAN_INLINE_LAMBDA {
        double moved[N];
        repeat<N>([&](int e) { moved[e] = mul_add(factor * z[e], rates[at[e]], w[at[e]]); });
        repeat<N>([&](int e) { w[at[e]] = moved[e]; });
      });
    }
  }

  template <class Body>
  GRAMIAN_INLINE void for_touched(std::span<const Index> rows, const Body& body) {
    last_batch.resize(x.cols);
    ++batches;
    for (const Index i : rows) {
      for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
        if (std::exchange(last_batch[x.columns[e]], batches) != batches)
          body.template operator()<double>(x.columns[e]);
      }
    }
  }
};

}  // namespace gramian
