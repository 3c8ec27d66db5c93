// Products with the rows `at` of a factor V, read where they lie. Every solver spends its time
// here.
#pragma once

#include "simd/vec.hpp"

namespace gramian::lowrank {

// Calls body.operator()<Count>(first, rows) on groups of the n rows. Reading several at once
// overlaps their cache misses.
template <class Body>
GRAMIAN_INLINE void for_row_groups(ConstMatrix<double> v, const std::int32_t* at, Index n,
                                   const Body& body) {
  Index e = 0;
  const auto groups_of = [&]<int Count>() GRAMIAN_INLINE_LAMBDA {
    for (; e + Count <= n; e += Count) {
      const double* rows[Count];
      repeat<Count>([&](int g) { rows[g] = v.data + at[e + g] * v.row_stride; });
      body.template operator()<Count>(e, rows);
    }
  };
  groups_of.template operator()<8>();
  groups_of.template operator()<2>();
  groups_of.template operator()<1>();
}

// scores = V[at] x
inline void gather_scores(ConstMatrix<double> v, const std::int32_t* at, Index n, const double* x,
                          double* scores) {
  for_row_groups(v, at, n, [&]<int Count>(Index e, const double** rows) GRAMIAN_INLINE_LAMBDA {
    Vec<double> sums[Count];
    repeat<Count>([&](int g) { sums[g] = 0; });
    for_each_vector<double>(0, v.cols, [&](Index k, auto lanes) GRAMIAN_INLINE_LAMBDA {
      const Vec<double> part = lanes.load(x + k);
      repeat<Count>([&](int g) { sums[g] = mul_add(lanes.load(rows[g] + k), part, sums[g]); });
    });
    if constexpr (Count % kLanes<double> == 0) {
      for (int g = 0; g < Count; g += kLanes<double>) store(scores + e + g, xsimd::haddp(sums + g));
    } else {
      repeat<Count>([&](int g) { scores[e + g] = xsimd::reduce_add(sums[g]); });
    }
  });
}

// y += V[at]ᵀ amounts
inline void add_combination(ConstMatrix<double> v, const std::int32_t* at, Index n,
                            const double* amounts, double* y) {
  for_row_groups(v, at, n, [&]<int Count>(Index e, const double** rows) GRAMIAN_INLINE_LAMBDA {
    Vec<double> amount[Count];
    repeat<Count>([&](int g) { amount[g] = amounts[e + g]; });
    for_each_vector<double>(0, v.cols, [&](Index k, auto lanes) GRAMIAN_INLINE_LAMBDA {
      Vec<double> sum = lanes.load(y + k);
      repeat<Count>([&](int g) { sum = mul_add(lanes.load(rows[g] + k), amount[g], sum); });
      lanes.store(y + k, sum);
    });
  });
}

// Scoring and then combining this many rows finds them still in the first-level cache.
inline constexpr Index kGatherBlock = 32;

}  // namespace gramian::lowrank
