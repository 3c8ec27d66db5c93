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

  // Calls body(j, entries) for each vector of row i.
  template <class Body>
  GRAMIAN_INLINE void for_each(Index i, const Body& body) const {
    const T* const row = x.at(i, 0);
    const double* const shifts = centres;
    const Index n = x.cols;
    Index j = 0;
    for (; j + kLanes<double> <= n; j += kLanes<double>)
      body(j, load_as<double>(row + j) - load(shifts + j));
    if (j < n) body(j, load_first<double>(row + j, n - j) - load(shifts + j));
  }

  GRAMIAN_INLINE void prefetch_row(Index i) const {
    const Index bytes = std::min<Index>(x.cols * sizeof(T), 2048);
    for (Index b = 0; b < bytes + 56; b += 64)
      prefetch(reinterpret_cast<const char*>(x.at(i, 0)) + b);
  }
  GRAMIAN_INLINE void prefetch_start(Index) const {}

  GRAMIAN_INLINE RowProducts products(Index i, const double* w, const double* rates) const {
    const bool is_long = x.cols * sizeof(T) > 2048;  // than what prefetch_row asks for
    V score(0), reach(0), other_score(0), other_reach(0);
    for_each(i, [&](Index j, V z) GRAMIAN_INLINE_LAMBDA {
      prefetch(x.at(i, j) + 2048 / sizeof(T) * is_long);
      score = std::exchange(other_score, mul_add(z, load(w + j), score));
      reach = std::exchange(other_reach, mul_add(z * z, load(rates + j), reach));
    });
    double sums[4];
    store_sums(sums, score + other_score, reach + other_reach, V(0), V(0));
    return {sums[0], sums[1]};
  }

  // w += factor rates x
  GRAMIAN_INLINE void add(Index i, double factor, const double* rates, double* w) const {
    for_each(i, [&](Index j, V z) GRAMIAN_INLINE_LAMBDA {
      store(w + j, mul_add(z * load(rates + j), V(factor), load(w + j)));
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

  GRAMIAN_INLINE void prefetch_row(Index i) const {
    const Index begin = x.starts[i], end = std::min(x.starts[i + 1], begin + 128);
    for (Index e = begin; e < end + 7; e += 8) prefetch(x.values + e);
    for (Index e = begin; e < end + 15; e += 16) prefetch(x.columns + e);
  }
  GRAMIAN_INLINE void prefetch_start(Index i) const { prefetch(x.starts + i); }

  // Calls body(j, entry) for each stored entry of row i.
  template <class Body>
  GRAMIAN_INLINE void for_each(Index i, const Body& body) const {
    const std::int32_t *at = x.columns + x.starts[i], *const end = x.columns + x.starts[i + 1];
    const double *value = x.values + x.starts[i], *const shifts = centres;
    for (; shifts && at < end; ++at) body(*at, *value++ - shifts[*at]);
    for (; at < end; ++at) body(*at, *value++);
  }

  GRAMIAN_INLINE RowProducts products(Index i, const double* w, const double* rates) const {
    RowProducts sums{0, 0};
    for_each(i, [&](Index j, double z) GRAMIAN_INLINE_LAMBDA {
      sums.score += z * w[j];
      sums.reach += z * z * rates[j];
    });
    return sums;
  }

  GRAMIAN_INLINE void add(Index i, double factor, const double* rates, double* w) const {
    for_each(i, [=](Index j, double z)
                    GRAMIAN_INLINE_LAMBDA { w[j] = mul_add(factor * z, rates[j], w[j]); });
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
