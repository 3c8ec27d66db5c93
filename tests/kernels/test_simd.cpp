// The operations that are written once for each instruction set.
#include <numeric>
#include <vector>

#include "blas/vector.hpp"
#include "harness.hpp"
#include "simd/double_double.hpp"
#include "simd/lanes.hpp"
#include "simd/shuffle.hpp"
#include "simd/tuning.hpp"

namespace gramian::test {
namespace {

using namespace tuning;

// Beside its sums a tile holds a row of B, an entry of A, and any product that is not fused.
static_assert((kTileRows + 1) * kTileVectors + 1 + !kHasFma <= kVectorRegisters);
// A tile's rows of A take at most half of a 32 KB L1 cache, and a block of B half of L2.
static_assert(kTileRows * kDepth * sizeof(double) <= 16 << 10);
static_assert(kDepth * kBlockCols<double> * sizeof(double) <= kLevel2Bytes / 2);
static_assert(kDepth * kBlockCols<float> * sizeof(float) <= kLevel2Bytes / 2);

template <Real T>
Vec<T> random_vector() {
  T entries[kLanes<T>];
  for (T& x : entries) x = T(random_entry());
  return load(entries);
}

template <Real T>
void partial_moves_touch_only_their_lanes() {
  for (Index count = 1; count <= kLanes<T>; ++count) {
    start_case({{"bytes", sizeof(T)}, {"count", count}});
    std::vector<T> from(count), to(kLanes<T> + 2, -1);
    std::iota(from.begin(), from.end(), T{1});
    const std::vector<float> narrow(from.begin(), from.end());
    const auto loaded = lanes::unpack(FirstLanes<T>(count).load(from.data()));
    check(lanes::unpack(load_first<T>(narrow.data(), count)) == loaded, "float32 loads alike");
    FirstLanes<T>(count).store(&to[1], lanes::numbers<T>());
    for (Index i = 0; i < kLanes<T>; ++i) {
      check(loaded[i] == (i < count ? from[i] : 0), "the other lanes load as zero");
      check(to[i + 1] == (i < count ? T(i) : -1), "the other lanes are not stored");
    }
    check(to.front() == -1 && to.back() == -1, "the neighbours are not stored");
  }
}

template <Real T>
void shuffles_move_the_right_lanes() {
  constexpr Index w = kLanes<T>;
  Vec<T> square[w];
  for (Index i = 0; i < w; ++i) square[i] = lanes::numbers<T>() + T(i * w);
  transpose<T>(square);
  for (Index i = 0; i < w; ++i) {
    start_case({{"bytes", sizeof(T)}, {"lane", i}});
    check(xsimd::all(square[i] == lanes::numbers<T>() * T(w) + T(i)), "a square is transposed");
    const auto mask = lanes::only<Vec<T>>(i);
    check(lanes::bits(mask) == 1u << i, "a lane is a bit of its mask");
    const Vec<T> v = lanes::select<Vec<T>>(mask, Vec<T>(5), Vec<T>(1));
    check(largest_lane(v) == 5, "the largest lane is found");
    T sums[4];
    store_sums<T>(sums, v, v * T(2), v * T(3), v * T(4));
    for (Index k = 0; k < 4; ++k) check(sums[k] == T((k + 1) * (w + 4)), "each vector is summed");
  }
}

template <Real T>
void vectors_round_as_scalars_do() {
  const auto results = []<class V>(V a, V b, V c) {
    return std::array<V, 5>{mul_add(a, b, c), neg_mul_add(a, b, c), a / b,
                            lanes::sqrt(lanes::abs(a)), lanes::copysign(a, b)};
  };
  for (int trial = 0; trial < 100; ++trial) {
    const Vec<T> a = random_vector<T>(), b = random_vector<T>(), c = random_vector<T>();
    const auto whole = results(a, b, c);
    for (Index i = 0; i < kLanes<T>; ++i) {
      const T x = a.get(i), y = b.get(i);
      for (Index k = 0; const T scalar : results(x, y, c.get(i))) {
        start_case({{"bytes", sizeof(T)}, {"operation", k}});
        check(whole[k++].get(i) == scalar, "a lane has the bits of a scalar");
      }
      check(product_error<T>(a, b, a * b).get(i) == std::fma(x, y, -(x * y)),
            "the error of a product is exact");
    }
  }
}

template <Real T>
void reductions_match_loops() {
  for (Index n = 1; n <= 9 * kLanes<T> + 1; ++n) {
    start_case({{"bytes", sizeof(T)}, {"n", n}});
    std::vector<T> x(n), y(n);
    T products = 0, magnitudes = 0;
    for (Index i = 0; i < n; ++i) {
      x[i] = T(random_below(17) - 8), y[i] = T(random_below(17) - 8);
      products += x[i] * y[i], magnitudes += std::abs(x[i]);
    }
    check(dot(x.data(), y.data(), n) == products, "dot");
    check(sum_abs(x.data(), n) == magnitudes, "sum_abs");
    check(all_finite(x.data(), n), "integers are finite");
    for (Index i = n - 1; i >= 0; --i) {
      x[i] = -9;
      check(argmax_abs(x.data(), n) == i, "the first of the largest entries is found");
      const T kept = std::exchange(y[i], one_of({kNaN<T>, std::numeric_limits<T>::infinity()}));
      check(!all_finite(y.data(), n), "NaN and infinity show in any position");
      y[i] = kept;
    }
  }
}

const Test tests[] = {
    {"simd: partial loads and stores",
     {partial_moves_touch_only_their_lanes<float>, partial_moves_touch_only_their_lanes<double>}},
    {"simd: shuffles",
     {shuffles_move_the_right_lanes<float>, shuffles_move_the_right_lanes<double>}},
    {"simd: rounding", {vectors_round_as_scalars_do<float>, vectors_round_as_scalars_do<double>}},
    {"simd: reductions", {reductions_match_loops<float>, reductions_match_loops<double>}},
};

}  // namespace
}  // namespace gramian::test
