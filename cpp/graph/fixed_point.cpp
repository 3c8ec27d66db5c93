#include "graph/fixed_point.hpp"

#include <atomic>

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "graph/inflow.hpp"
#include "iterative/pieces.hpp"

namespace gramian::graph {
namespace {

using V = Vec<double>;
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

double long_dot(const double* x, const double* y, Index n) {
  return sum_pieces(n, 2, [&](Range r) { return dot(x + r.begin, y + r.begin, r.size()); });
}

// y = x - y. Returns other · y.
double subtract_from(const double* x, double* y, const double* other, Index n) {
  return sum_pieces(n, 3, [&](Range r) {
    return fold_sum<double>(r.size(), [=](V sum, Index i, auto lanes) {
      const Index at = r.begin + i;
      const V difference = lanes.load(x + at) - lanes.load(y + at);
      lanes.store(y + at, difference);
      return mul_add(lanes.load(other + at), difference, sum);
    });
  });
}

// Van der Vorst's BiCGSTAB on I - M, from x with residual r, until ‖r‖₁ ≤ goal. It may break down
// and leave NaN. Returns the products used.
Index stabilized_bicg(WalkStep step, Index n, double goal, Index most_products, double* x,
                      double* r) {
  const ScratchMatrix<double> work(4, n);
  double *const shadow = work.at(0, 0), *const p = work.at(1, 0);
  double *const v = work.at(2, 0), *const t = work.at(3, 0);
  std::copy_n(r, n, shadow), std::copy_n(r, n, p);
  // x += length direction and r -= length image. Returns whether to go on.
  const auto advance = [&](double length, const double* direction, const double* image) {
    const double size = sum_pieces(n, 4, [&](Range s) {
      return fold_sum<double>(s.size(), [=](V sum, Index i, auto lanes) {
        const Index at = s.begin + i;
        lanes.store(x + at, mul_add(V(length), lanes.load(direction + at), lanes.load(x + at)));
        const V rest = neg_mul_add(V(length), lanes.load(image + at), lanes.load(r + at));
        lanes.store(r + at, rest);
        return sum + abs(rest);
      });
    });
    return size > goal && std::isfinite(size);
  };
  Index products = 0;
  for (double overlap = long_dot(shadow, r, n); products < most_products; checkpoint()) {
    step(p, v), ++products;
    const double length = overlap / subtract_from(p, v, shadow, n);
    if (!std::isfinite(length) || !advance(length, p, v)) break;
    step(r, t), ++products;
    const double along = subtract_from(r, t, r, n), smoothing = along / long_dot(t, t, n);
    if (!advance(smoothing, r, t)) break;
    const double next = long_dot(shadow, r, n), keep = next / overlap * (length / smoothing);
    for_pieces(n, 3, [&](Range s) {
      for_each_vector<double>(s.begin, s.end, [=](Index i, auto lanes) {
        const V smoothed = neg_mul_add(V(smoothing), lanes.load(v + i), lanes.load(p + i));
        lanes.store(p + i, mul_add(V(keep), smoothed, lanes.load(r + i)));
      });
    });
    overlap = next;
  }
  return products;
}

// Chebyshev's iteration on a block of sources, which with a radius of zero is the plain one.
bool spread_block(LinearOperator& m, double radius, std::span<const Index> sources,
                  Index most_products, Matrix<double> scores) {
  // However little they weigh, the shortest walks are all counted.
  constexpr Index kLeastProducts = 8;
  const Index n = m.rows, width = std::ssize(sources);
  Scratch<double> storage(3 * n * width, 0.0);
  double *x = storage.data(), *older = x + n * width, *const next = older + n * width;
  for (Index s = 0; s < width; ++s) x[sources[s] * width + s] = 1;
  double weight = 2;
  for (Index products = 1; products <= most_products; ++products, checkpoint()) {
    m.apply_block(Transpose::no, as_rows(x, n, width), as_rows(next, n, width));
    for (Index s = 0; s < width; ++s) next[sources[s] * width + s] += 1;
    weight = 1 / (1 - radius * radius * weight / 4);
    const double excess = sum_pieces(n * width, 3, [&](Range r) {
      return fold_sum<double>(r.size(), [=](V sum, Index i, auto lanes) {
        const Index at = r.begin + i;
        const V plain = lanes.load(next + at), old = lanes.load(older + at);
        lanes.store(older + at, mul_add(plain - old, V(weight - 1), plain));
        return sum + (abs(plain - lanes.load(x + at)) - abs(plain) * 1e-12);
      });
    });
    if (!std::isfinite(excess)) break;
    std::swap(x, older);
    if (excess > 0 || products < kLeastProducts) continue;
    return copy<double>(as_rows(next, n, width).transposed(), scores), true;
  }
  return false;
}

}  // namespace

// Plain steps always converge, and on a graph that mixes well nothing beats them. When they slow
// down, BiCGSTAB takes over. It is often much faster and now and then useless, as on a long cycle,
// so plain steps get an equal share of the products whenever it falls short.
bool solve_fixed_point(WalkStep step, Values b, double tolerance, Index most_products, double* x) {
  const Index n = std::ssize(b);
  Scratch<double> residual(n);
  double* const r = residual.data();
  Index products = 0;
  const auto measure = [&](const double* at) {
    checkpoint(), step(at, r), ++products;
    return sum_pieces(n, 3, [&](Range s) {
      return fold_sum<double>(s.size(), [=, b = b.data()](V sum, Index k, auto lanes) {
        const Index i = s.begin + k;
        const V rest = (lanes.load(r + i) - lanes.load(at + i)) + lanes.load(b + i);
        lanes.store(r + i, rest);
        return sum + abs(rest);
      });
    });
  };
  double size = measure(x), last = std::numeric_limits<double>::infinity();
  for (Index owed = 0, allowance = 128; std::isfinite(size);) {
    const double length = sum_pieces(n, 1, [&](Range s) { return sum_abs(x + s.begin, s.size()); });
    const double goal = std::max(tolerance, 8 * kEpsilon) * length;
    // A hub's sum of up to n terms has that many roundings.
    const bool is_rounding = size >= last && size <= kEpsilon * double(n / 4 + 64) * length;
    const bool is_done = size <= goal || is_rounding;
    if (!is_done && products >= most_products) break;
    if (is_done || size < last / 2 || owed-- > 0) {
      for_pieces(n, 2, [&](Range s) { add_scaled(x + s.begin, r + s.begin, s.size(), 1.0); });
      if (is_done) return true;
      last = size, size = measure(x);
      continue;
    }
    Scratch<double> trial(n);
    std::copy_n(x, n, trial.data());
    owed = stabilized_bicg(step, n, goal, std::min(allowance, most_products - products),
                           trial.data(), r);
    products += owed, allowance = std::max(allowance, 2 * owed);
    const double reached = measure(trial.data());
    if (reached < size) std::copy_n(trial.data(), n, x);
    size = reached < size ? reached : measure(x);
    last = std::numeric_limits<double>::infinity();
  }
  return false;
}

bool spread_from(const Adjacency& m, double radius, std::span<const Index> sources,
                 Index most_products, Matrix<double> scores) {
  std::atomic<bool> has_converged = true;
  // Threads share out the blocks of a small graph, and the products of a large one.
  const double work = m.size < 50'000 ? 1e3 * double(m.entries()) : 0;
  parallel_ranges(std::ssize(sources), 16, work, [&](Index begin, Index end) {
    if (!spread_block(*operator_of(m), radius, sources.subspan(begin, end - begin), most_products,
                      scores.row_range(begin, end)))
      has_converged = false;
  });
  return has_converged;
}

}  // namespace gramian::graph
