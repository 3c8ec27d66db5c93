// Singular values of a bidiagonal matrix by bisection, one per lane. The number of them below a
// shift is the number of negative pivots in BᵀB - shift² I, which the differential form of the
// recurrence gets to high relative accuracy (Fernando and Parlett).
#include "spectral/bisection.hpp"

#include "core/thread_pool.hpp"
#include "core/workspace.hpp"
#include "simd/halfway.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr int kInterleaved = 4;       // recurrences that share the wait for a division
constexpr double kLowest = 0x1p-960;  // squares below this count as zero
constexpr double kHighest = 0x1p64;
constexpr int kHalvings = 62;  // there are 2^62 numbers between the two

// Finds values[0 ... Count * lanes), of which the first has `below` smaller ones.
template <int Count>
void bisect(std::span<const double> q, const double* e, Index below, double* values) {
  V low[Count], high[Count];
  for (Index i = 0; i < Count * kLanes<double>; ++i) values[i] = double(below - i);
  for (int k = 0; k < Count; ++k) low[k] = V(kLowest), high[k] = V(kHighest);

  for (int halving = 0; halving < kHalvings; ++halving) {
    V shift[Count], t[Count], negatives[Count];
    GRAMIAN_UNROLL
    for (int k = 0; k < Count; ++k) {
      shift[k] = halfway(low[k], high[k]);
      t[k] = -shift[k];
      negatives[k] = V(0);
    }
    for (std::size_t i = 0; i < q.size(); ++i) {
      GRAMIAN_UNROLL
      for (int k = 0; k < Count; ++k) {
        const V pivot = t[k] + q[i], ratio = t[k] / pivot;
        negatives[k] += xsimd::select(pivot < V(0), V(1), V(0));
        // After a zero pivot the ratio is ∞/∞, whose limit is 1.
        t[k] = mul_add(xsimd::select(xsimd::isnan(ratio), V(1), ratio), V(e[i]), -shift[k]);
      }
    }
    GRAMIAN_UNROLL
    for (int k = 0; k < Count; ++k) {
      const auto too_high = negatives[k] > load(values + k * kLanes<double>);
      high[k] = xsimd::select(too_high, shift[k], high[k]);
      low[k] = xsimd::select(too_high, low[k], shift[k]);
    }
  }
  for (int k = 0; k < Count; ++k) {
    store(values + k * kLanes<double>, xsimd::select(low[k] > V(kLowest), sqrt(low[k]), V(0)));
  }
}

}  // namespace

void bisect_smallest(Values diagonal, const double* superdiagonal, std::span<double> values) {
  if (values.empty()) return;
  constexpr Index kGroup = kInterleaved * kLanes<double>;
  const Index n = std::ssize(diagonal), count = std::ssize(values);
  const Scratch<double> q(n), e(n, 1);
  for (Index i = 0; i < n; ++i) q[i] = diagonal[i] * diagonal[i];
  // A zero would turn an infinite ratio into NaN.
  for (Index i = 0; i + 1 < n; ++i)
    e[i] = std::max(superdiagonal[i] * superdiagonal[i], kLowest / 1e18);

  parallel_ranges(count, kGroup, 1000.0 * double(count) * double(n), [&](Index begin, Index end) {
    double found[kGroup];
    with_constant<kInterleaved>(ceil_div(end - begin, kLanes<double>), [&]<int Count>() {
      bisect<Count>(q, e.data(), count - 1 - begin, found);
    });
    std::copy_n(found, end - begin, &values[begin]);
  });
}

}  // namespace gramian
