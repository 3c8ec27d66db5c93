#include "similarity/kernel.hpp"

#include "simd/lookup.hpp"

namespace gramian {
namespace {

using V = Vec<double>;

// 2^(k / 16)
constexpr double kRoots[] = {
    0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
    0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
    0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
    0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};

// exp(x) = power (1 + excess)
struct Exponential {
  V power, excess;
};

// For x <= 0, to an ulp: a power of two, a root of two from a table of `Bits` bits, and a
// polynomial in what is left. That range needs no division and few special cases. What would be
// subnormal is zero.
template <int Bits>
GRAMIAN_INLINE Exponential split_exponential(V x) {
  constexpr double kLog2E = 0x1.71547652b82fep0, kLn2High = 0x1.62e42feep-1,
                   kLn2Low = 0x1.a39ef35793c76p-33;
  // Adding this rounds to a step of the table, and leaves the number of steps in the last bits.
  constexpr double kRounder = 0x1.8p52 / (1 << Bits);
  constexpr int kDegree = Bits > 0 ? 7 : 13;
  constexpr auto kTaylor = [] {
    std::array<double, kDegree + 1> terms{1};
    for (int k = 1; k <= kDegree; ++k) terms[k] = terms[k - 1] / k;
    return terms;
  }();

  x = xsimd::max(x, V(-709));
  const V rounded = mul_add(x, V(kLog2E), V(kRounder)), n = rounded - kRounder;
  const V r = neg_mul_add(n, V(kLn2Low), neg_mul_add(n, V(kLn2High), x)), r2 = r * r;
  V even(kTaylor[kDegree - 1]), odd(kTaylor[kDegree]);
  GRAMIAN_UNROLL
  for (int k = kDegree - 3; k >= 2; k -= 2) {
    even = mul_add(even, r2, V(kTaylor[k]));
    odd = mul_add(odd, r2, V(kTaylor[k + 1]));
  }
  using xsimd::bitwise_cast;
  const V root = Bits > 0 ? look_up(kRoots, rounded) : V(1);
  const V power = bitwise_cast<double>(bitwise_cast<std::uint64_t>(root) +
                                       (bitwise_cast<std::uint64_t>(rounded) >> Bits << 52));
  return {select(x > -708.39, power, V(0)), mul_add(mul_add(odd, r, even), r2, r)};
}

GRAMIAN_INLINE V decay(V x) {
  const auto [power, excess] = split_exponential<kLookupBits>(x);
  return mul_add(power, excess, power);
}

GRAMIAN_INLINE V hyperbolic_tangent(V x) {
  // A table's rounding would show near zero.
  const auto [power, excess] = split_exponential<0>(xsimd::abs(x) * -2.0);
  const V less_one = mul_add(power, excess, power - 1.0);
  return xsimd::copysign(less_one / (less_one + 2.0), x);
}

GRAMIAN_INLINE V whole_power(V x, unsigned degree) {
  V result = degree & 1 ? x : V(1);
  while (degree >>= 1) {
    x *= x;
    if (degree & 1) result *= x;
  }
  return result;
}

template <class Function>
void map_entries(ConstMatrix<double> from, Matrix<double> to, Function function) {
  for (Index i = 0; i < from.rows; ++i) {
    const double* const source = from.at(i, 0);
    double* const target = to.at(i, 0);
    // Several vectors at once, since each is one long chain of operations.
    constexpr int kChains = 4;
    const Index whole = round_down(from.cols, kChains * kLanes<double>);
    for (Index j = 0; j < whole; j += kChains * kLanes<double>) {
      V values[kChains];
      repeat<kChains>([&](int v) GRAMIAN_INLINE_LAMBDA {
        values[v] = function(load(source + j + v * kLanes<double>));
      });
      repeat<kChains>(
          [&](int v) GRAMIAN_INLINE_LAMBDA { store(target + j + v * kLanes<double>, values[v]); });
    }
    for_each_vector<double>(whole, from.cols, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
      lanes.store(target + j, function(lanes.load(source + j)));
    });
  }
}

}  // namespace

void Kernel::evaluate(ConstMatrix<double> measures, Matrix<double> values) const {
  const auto map = [&](auto function) { map_entries(measures, values, function); };
  const V slope(gamma), offset(coef0);
  switch (kind) {
    case KernelKind::rbf:
    case KernelKind::laplacian:
      return map([rate = -slope](V m) GRAMIAN_INLINE_LAMBDA { return decay(m * rate); });
    case KernelKind::sigmoid:
      return map(
          [=](V m) GRAMIAN_INLINE_LAMBDA { return hyperbolic_tangent(mul_add(m, slope, offset)); });
    case KernelKind::euclidean: return map([](V m) { return xsimd::sqrt(m); });
    case KernelKind::cosine_distance: return map([](V m) { return xsimd::min(m * 0.5, V(2)); });
    case KernelKind::cosine: return map([](V m) { return xsimd::clip(m, V(-1), V(1)); });
    case KernelKind::polynomial:
      if (degree >= 0 && degree <= 64 && degree == std::floor(degree)) {
        return map(
            [=, n = unsigned(degree)](V m) { return whole_power(mul_add(m, slope, offset), n); });
      }
      for (Index i = 0; i < values.rows; ++i) {
        for (Index j = 0; j < values.cols; ++j)
          values(i, j) = std::pow(mul_add(measures(i, j), gamma, coef0), degree);
      }
      return;
    default:
      if (measures.data != values.data) map([](V m) { return m; });
  }
}

}  // namespace gramian
