// For one factor, let q, z and t be a row's three moments without column j. That column's factor f
// adds f x Q to the score, where Q has mean q and variance z, and covariance z q - t with the rest.
#include "lowrank/machine_posterior.hpp"

#include <numeric>

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr Index kStep = kLanes<double>;
constexpr Index kBlock = 32;    // entries whose products are summed in registers
constexpr Index kPiece = 1024;  // entries to a task
constexpr Index kAhead = 8;
// The means of a factor that the data does not support fall fast, and would turn subnormal.
constexpr double kNegligible = 1e-40;

// A long column is split by its length alone.
Index piece_count(Range entries) { return std::clamp<Index>(entries.size() / kPiece, 1, 64); }

Range piece(Range entries, Index p) {
  const Index count = piece_count(entries);
  return {entries.begin + entries.size() * p / count,
          entries.begin + entries.size() * (p + 1) / count};
}

// sums += leftᵀ right, in the first n rows and columns, for a few rows of the two. All have the
// same stride. Most columns have so few entries that gemm's packing would dominate.
void add_products(double* sums, const double* left, const double* right, Index count, Index n,
                  Index stride) {
  for (Index a = 0; a < n; a += 4) {
    for (Index b = 0; b < n; b += kStep) {
      V tile[4];
      repeat<4>([&](int r) { tile[r] = load(sums + (a + r) * stride + b); });
      for (Index e = 0; e < count; ++e) {
        const V v = load(right + e * stride + b);
        repeat<4>([&](int r) { tile[r] = mul_add(V(left[e * stride + a + r]), v, tile[r]); });
      }
      repeat<4>([&](int r) { store(sums + (a + r) * stride + b, tile[r]); });
    }
  }
}

}  // namespace

MachinePosterior::MachinePosterior(const MachineColumns& x, Index factor_count)
    : factors(factor_count),
      linear(round_up(factors, std::max<Index>(kStep, 4))),
      width(linear + kStep),
      priors(width),
      rows(x.rows()),
      x_(x),
      order_(x.stages.size()),
      means_(x.cols() * width),
      variances_(x.cols() * width),
      moments_(x.rows() * 3 * linear) {
  std::iota(order_.begin(), order_.end(), 0);
}

// Short columns run side by side. A long one runs alone, and splits its own entries.
template <class Task>
void MachinePosterior::for_each_column(const Task& task) {
  const auto is_long = [&](Index j) { return x_.entries(j).size() >= 4 * kPiece; };
  for (const Index number : order_) {
    const std::vector<Index>& stage = x_.stages[number];
    Index entries = 0;
    for (const Index j : stage) {
      if (is_long(j)) task(j);
      if (!is_long(j)) entries += x_.entries(j).size() + 8;
    }
    const Index step = ceil_div(std::ssize(stage), ceil_div(entries + 1, kPiece / 2));
    const double work = double(entries) * work_per_entry();
    parallel_ranges(std::ssize(stage), step, work, [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) {
        if (!is_long(stage[at])) task(stage[at]);
      }
      checkpoint();
    });
  }
}

void MachinePosterior::scatter(double deviation, std::uint64_t seed) {
  for_each_column([&](Index j) {
    const Scratch<double> mean(width, 0), variance(width, 0);
    for (Index s = 0; s < factors; ++s)
      mean[s] = deviation * probe_entry<double>(Index(random_bits(random_bits(seed) + j) + s));
    move(j, mean.data(), variance.data());
  });
}

void MachinePosterior::sweep(double noise, double stride, std::uint64_t seed) {
  // A fixed order is far slower where many columns share one trend. Two stages must alternate.
  if (std::ssize(order_) > 2) shuffle(std::span(order_), random_bits(seed));
  for_each_column([&](Index j) { update(j, noise, stride); });
}

// Adds to `sums`, by rows: the Hessian at the other columns' means, the gradient of that part, and
// what their variances add to the diagonal and to the gradient.
void MachinePosterior::gather(Index j, Range entries, double* sums) const {
  const Index n = linear, stride = width;
  const double *const m = means(j), *const v = variances(j);
  double *const cross = sums + n * stride, *const slopes = cross + stride,
                *const extra = slopes + stride, *const pull = extra + stride;
  const Scratch<double> scratch(2 * kBlock * stride);
  double *const plain = scratch.data(), *const weighted = plain + kBlock * stride;
  const std::int32_t* const row_of = x_.row_of.data();
  const double* const moments = moments_.data();
  for (Index first = entries.begin; first < entries.end; first += kBlock) {
    const Index count = std::min(kBlock, entries.end - first);
    double xs[kBlock], cs[kBlock], gs[kBlock], curvature = 0, slope = 0;
    for (Index e = 0; e < count; ++e) {
      const Index ahead = row_of[std::min(first + e + kAhead, std::ssize(x_.row_of) - 1)];
      for (Index s = 0; s < 3 * n; s += 8) prefetch(moments + ahead * 3 * n + s);
      prefetch(&rows[ahead]);
      const Row& row = rows[row_of[first + e]];
      xs[e] = x_.values[first + e], cs[e] = row.curvature * xs[e];
      gs[e] = cs[e] * (row.score - row.target);
      curvature += cs[e] * xs[e], slope += gs[e];
    }
    cross[n] += curvature, slopes[n] += slope;
    for (Index s = 0; s < n; s += kStep) {
      const V mean = load(m + s), variance = load(v + s);
      V cross_sum = load(cross + s), slope_sum = load(slopes + s);
      V extra_sum = load(extra + s), pull_sum = load(pull + s);
      for (Index e = 0; e < count; ++e) {
        const double* const at = moments + row_of[first + e] * 3 * n + s;
        const V x(xs[e]), c(cs[e]), cx = c * x, own_q = mean * x, own_z = variance * x * x;
        const V q = load(at) - own_q, z = load(at + n) - own_z, cq = cx * q;
        const V t = neg_mul_add(own_z, own_q, load(at + 2 * n));
        store(plain + e * stride + s, q), store(weighted + e * stride + s, cq);
        cross_sum += cq;
        slope_sum = mul_add(V(gs[e]), q, slope_sum);
        extra_sum = mul_add(cx, z, extra_sum);
        pull_sum = neg_mul_add(c, neg_mul_add(z, q, t), pull_sum);
      }
      store(cross + s, cross_sum), store(slopes + s, slope_sum);
      store(extra + s, extra_sum), store(pull + s, pull_sum);
    }
    add_products(sums, weighted, plain, count, n, stride);
    if ((first - entries.begin) % kPiece == kPiece - kBlock) checkpoint();
  }
}

void MachinePosterior::update(Index j, double noise, double stride) {
  const Range entries = x_.entries(j);
  const Index pieces = piece_count(entries), size = sums_size();
  const Scratch<double> sums(pieces * size + 2 * width, 0);
  parallel_for(pieces, double(entries.size()) * work_per_entry(),
               [&](Index p) { gather(j, piece(entries, p), &sums[p * size]); });
  for (Index p = 1; p < pieces; ++p) add_scaled(sums.data(), &sums[p * size], size, 1.0);

  double *const hessian = sums.data(), *const slopes = hessian + (linear + 1) * width;
  const double *const extra = slopes + width, *const pull = extra + width, *const old = means(j);
  double *const mean = &sums[pieces * size], *const variance = mean + width;
  const auto relax = [&](Index s) {
    double* const row = hessian + s * width;
    row[linear] = hessian[linear * width + s];
    const double ridge = std::max(extra[s], 0.0) + noise / priors[s];
    const double compliance = 1 / (row[s] + ridge);
    const double next = old[s] - stride * compliance * (slopes[s] + (pull[s] + ridge * old[s]));
    mean[s] = std::abs(next) < kNegligible ? 0 : next;
    variance[s] = noise * compliance;
    add_scaled(slopes, row, width, mean[s] - old[s]);
  };
  relax(linear);
  for (Index s = 0; s < factors; ++s) relax(s);
  move(j, mean, variance);
}

void MachinePosterior::move(Index j, const double* mean, const double* variance) {
  const Index n = linear;
  double *const m = &means_[j * width], *const v = &variances_[j * width];
  const Scratch<double> changes(3 * n);
  double *const dq = changes.data(), *const dz = dq + n, *const dt = dz + n;
  V overlaps(0), quartics(0);
  for (Index s = 0; s < n; s += kStep) {
    const V m0 = load(m + s), v0 = load(v + s), m1 = load(mean + s), v1 = load(variance + s);
    store(dq + s, m1 - m0), store(dz + s, v1 - v0), store(dt + s, v1 * m1 - v0 * m0);
    overlaps += (m1 - m0) * m0;
    quartics += v1 * (m1 * m1 - 0.5 * v1) - v0 * (m0 * m0 - 0.5 * v0);
  }
  const double overlap = xsimd::reduce_add(overlaps), quartic = xsimd::reduce_add(quartics);
  const double step = mean[n] - m[n], quadratic = variance[n] - v[n];
  const Range entries = x_.entries(j);
  parallel_for(piece_count(entries), double(entries.size()) * work_per_entry(), [&](Index p) {
    const auto [begin, end] = piece(entries, p);
    for (Index e = begin; e < end; ++e) {
      const double x = x_.values[e], square = x * x, cube = square * x;
      Row& row = rows[x_.row_of[e]];
      double* const at = moments_.data() + x_.row_of[e] * 3 * n;
      V pairs(0);
      for (Index s = 0; s < n; s += kStep) {
        const V q = load(at + s), change = load(dq + s);
        pairs = mul_add(change, q, pairs);
        store(at + s, mul_add(change, V(x), q));
        store(at + n + s, mul_add(load(dz + s), V(square), load(at + n + s)));
        store(at + 2 * n + s, mul_add(load(dt + s), V(cube), load(at + 2 * n + s)));
      }
      row.score += x * (step + xsimd::reduce_add(pairs) - overlap * x);
      row.own_variance += square * (quadratic + square * quartic);
    }
    if (end - begin >= kPiece) checkpoint();
  });
  std::copy_n(mean, width, m);
  std::copy_n(variance, width, v);
}

double MachinePosterior::score_variance(Index i) const {
  const double* const at = moments_.data() + i * 3 * linear;
  V sum(0);
  for (Index s = 0; s < linear; s += kStep) {
    const V q = load(at + s), z = load(at + linear + s), t = load(at + 2 * linear + s);
    sum += z * (q * q + 0.5 * z) - 2 * t * q;
  }
  return std::max(rows[i].own_variance + xsimd::reduce_add(sum), 0.0);
}

}  // namespace gramian
