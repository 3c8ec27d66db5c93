// Each lane finds a root of its own, so the whole iteration is vector code.
#include "spectral/secular.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "core/thread_pool.hpp"
#include "simd/halfway.hpp"
#include "simd/lanes.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kLanes<double>;
constexpr int kMostModelSteps = 30, kMostHalvings = 64;
constexpr Index kTaskSize = 32;

// The pole of `a` less that of `b`.
GRAMIAN_INLINE V gap(V a, V b, bool squared) { return squared ? (a - b) * (a + b) : a - b; }

// The root in (0, width) of c - near / t + far / (width - t).
GRAMIAN_INLINE V model_root(V c, V near, V far, V width) {
  const V a = mul_add(c, width, near + far), skew = a - 2 * near;
  const V root = sqrt(mul_add(skew, skew, 4 * near * far));
  return select(a > V(0), 2 * near * width, a - root) / select(a > V(0), a + root, 2 * c);
}

// The terms of every pole but the origin.
struct Terms {
  V sum{0}, size{0};
  V slope_below{0}, slope_above{0};  // of the poles on either side of λ
};

template <bool Squared>
GRAMIAN_INLINE Terms sum_terms(const double* d, const double* weights, Index n, V origin,
                               V offset) {
  Terms terms;
  for (Index i = 0; i < n; ++i) {
    const V from_origin = gap(V(d[i]), origin, Squared), inverse = V(1) / (from_origin - offset);
    const V term = select(from_origin == V(0), V(0), inverse * weights[i]);
    terms.sum += term;
    terms.size += abs(term);
    terms.slope_below = mul_add(term, min(inverse, V(0)), terms.slope_below);
    terms.slope_above = mul_add(term, max(inverse, V(0)), terms.slope_above);
  }
  return terms;
}

}  // namespace

Secular::Secular(std::span<const double> d, std::span<const double> z, bool squared)
    : size_(std::ssize(d)),
      squared_(squared),
      room_(5, round_up(size_, kWidth) + kWidth),
      d_(room_.at(0, 0)),
      z_(room_.at(1, 0)),
      weights_(room_.at(2, 0)),
      origins_(room_.at(3, 0)),
      offsets_(room_.at(4, 0)) {
  if (size_ == 0) return;
  double total = 0;
  for (Index i = 0; i < size_; ++i) d_[i] = d[i], z_[i] = z[i], total += weights_[i] = z[i] * z[i];
  // Spare lanes repeat the last root.
  for (Index i = size_; i < room_.cols; ++i)
    d_[i] = d.back(), weights_[i] = weights_[size_ - 1], z_[i] = 0;
  parallel_ranges(size_, kTaskSize, 200.0 * double(size_ * size_), [&](Index begin, Index end) {
    for (Index j = begin; j < end; j += kWidth)
      squared ? find_roots<true>(j, total) : find_roots<false>(j, total);
  });
}

// Two poles stand in for all of them, with weights that match the function and its slope (Li). The
// steps stay within a bracket, which is simply halved if they fail to converge.
template <bool Squared>
void Secular::find_roots(Index first, double total_weight) {
  const V low_pole = load(d_ + first), high_pole = load(d_ + first + 1);
  // The last root has no pole above it, and lies within the total weight of the one below.
  const auto is_last = high_pole == low_pole;
  const V low_weight = load(weights_ + first);
  const V high_weight = select(is_last, V(0), load(weights_ + first + 1));
  const V width =
      select(is_last, V(2 * total_weight * (1 + 1e-14)), gap(high_pole, low_pole, Squared));
  const V half = width * 0.5;

  // With t the distance from the nearer pole, sign × f rises through zero.
  const V middle = sum_terms<Squared>(d_, weights_, size_, low_pole, half).sum + 1;
  const auto from_low = is_last | (middle * half > low_weight);
  const V origin = select(from_low, low_pole, high_pole), sign = select(from_low, V(1), V(-1));
  const V weight = select(from_low, low_weight, high_weight);
  V low(1e-150), high = half, last_value(0);
  V t = model_root(sign * (middle - high_weight / half), weight,
                   select(from_low, high_weight, low_weight), width);
  t = select((t > low) & (t < high), t, high);

  auto lumps_behind = is_last, is_done = low == V(0);
  for (int step = 0; step < kMostModelSteps + kMostHalvings; ++step) {
    const Terms terms = sum_terms<Squared>(d_, weights_, size_, origin, sign * t);
    const V others = sign * (terms.sum + 1), own = weight / t, value = others - own;
    const V slope = terms.slope_below + terms.slope_above;
    is_done =
        is_done | (abs(value) <= mul_add(t, slope, 4 * (terms.size + own) + 1) * kEpsilon<double>);
    if (xsimd::all(is_done)) break;
    low = select(value < V(0), t, low);
    high = select(value > V(0), t, high);

    // The poles behind the origin go with it or with the far pole, whichever converges.
    lumps_behind =
        lumps_behind ^ ((value * last_value > V(0)) & (10 * abs(value) > abs(last_value)));
    last_value = value;
    const V behind =
        select(lumps_behind, select(from_low, terms.slope_below, terms.slope_above), V(0));
    const V ahead =
        select(lumps_behind, select(from_low, terms.slope_above, terms.slope_below), slope);
    const V rest = width - t;
    V next = model_root(others + t * behind - rest * ahead, mul_add(t * t, behind, weight),
                        rest * rest * ahead, width);
    next = step < kMostModelSteps ? select((next >= low) & (next <= high), next, (low + high) * 0.5)
                                  : halfway(low, high);
    t = select(is_done, t, next);
  }
  store(origins_ + first, origin);
  store(offsets_ + first, sign * t);
}

double Secular::value(Index j) const {
  return squared_ ? std::sqrt(mul_add(origins_[j], origins_[j], offsets_[j]))
                  : origins_[j] + offsets_[j];
}

// Löwner's formula: z[i]² = Π (λ - p[i]) / Π (p - p[i]), over all the roots and the other poles.
void Secular::prepare_vectors(std::span<const Index> order) {
  parallel_ranges(size_, kTaskSize, 40.0 * double(size_ * size_), [&](Index begin, Index end) {
    for (Index i = begin; i < end; i += kWidth) {
      const V own = load(d_ + i);
      V product(1);
      for (Index j = 0; j < size_; ++j) {
        const V between = gap(V(d_[j]), own, squared_);
        product *= (offsets_[j] - gap(own, V(origins_[j]), squared_)) /
                   select(between == V(0), V(1), between);
      }
      store(weights_ + i, copysign(sqrt(abs(product)), load(z_ + i)));
    }
  });
  for (Index i = 0; i < size_; ++i) z_[i] = weights_[order[i]];
  for (Index i = 0; i < size_; ++i) weights_[i] = d_[order[i]];
  std::copy_n(weights_, size_, d_);
}

template <Real T>
void Secular::write_vectors(Index j, T* right, T* left) const {
  const Index padded = round_up(size_, kWidth);
  const Scratch<double> room(2 * padded);
  double *const v = room.data(), *const u = v + padded;
  const V origin(origins_[j]), offset(offsets_[j]);
  V v_squares(0), u_squares(0);
  for (Index i = 0; i < padded; i += kWidth) {
    const V d = load(d_ + i), entries = load(z_ + i) / (gap(d, origin, squared_) - offset);
    store(v + i, entries);
    v_squares = mul_add(entries, entries, v_squares);
    if (!left) continue;
    const V images = select((d == V(0)) & (entries != V(0)), V(-1), d * entries);
    store(u + i, images);
    u_squares = mul_add(images, images, u_squares);
  }
  const auto write = [&](const double* from, V squares, T* to) {
    const double factor = 1 / std::sqrt(reduce_add(squares));
    for (Index i = 0; i < size_; ++i) to[i] = T(from[i] * factor);
  };
  write(v, v_squares, right);
  if (left) write(u, u_squares, left);
}

template void Secular::write_vectors(Index, float*, float*) const;
template void Secular::write_vectors(Index, double*, double*) const;

}  // namespace gramian
