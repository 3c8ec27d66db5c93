#include "similarity/kernel.hpp"

#include "simd/vec.hpp"

namespace gramian {
namespace {

using V = Vec<double>;

// exp(x) = power (1 + excess)
struct Exponential {
  V power, excess;
};

// For x <= 0, to an ulp. That range needs no division and few special cases, which makes this
// twice as quick as a general exp. What would be subnormal is zero.
GRAMIAN_INLINE Exponential split_exponential(V x) {
  constexpr double kLog2E = 0x1.71547652b82fep0, kLn2High = 0x1.62e42feep-1,
                   kLn2Low = 0x1.a39ef35793c76p-33;
  // Adding this rounds to an integer, and leaves it in the last bits with the exponent's bias.
  constexpr double kRounder = 0x1.8p52 + 1023;
  constexpr int kDegree = 13;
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
  return {xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(rounded) << 52),
          mul_add(mul_add(odd, r, even), r2, r)};
}

GRAMIAN_INLINE V decay(V x) {
  const auto [power, excess] = split_exponential(x);
  return mul_add(power, excess, power);
}

GRAMIAN_INLINE V hyperbolic_tangent(V x) {
  const auto [power, excess] = split_exponential(xsimd::abs(x) * -2.0);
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
    for_each_vector<double>(0, from.cols, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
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
