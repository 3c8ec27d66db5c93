// What happens to the factors between steps: extrapolation, and the balance of their sizes.
#pragma once

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "iterative/pieces.hpp"
#include "lowrank/nmf_update.hpp"

namespace gramian::nmf {

// A factor as its last step left it, and carried on from there.
struct Iterate {
  explicit Iterate(ConstMatrix<double> start)
      : plain(start.rows, start.cols), ahead(start.rows, start.cols) {
    copy<double>(start, plain), halt();
  }

  Index size() const { return plain.rows * plain.row_stride; }
  void halt() { std::copy_n(plain.data, size(), ahead.data); }

  // After a step on `ahead`. No entry is carried below `kept` of itself.
  void carry_on(double share, double kept) {
    for_pieces(size(), 2, [&](Range range) {
      for (Index e = range.begin; e < range.end; e += kLanes<double>) {
        const Vec<double> now = load(ahead.data + e), move = now - load(plain.data + e);
        store(plain.data + e, now);
        store(ahead.data + e, xsimd::max(mul_add(Vec<double>(share), move, now), now * kept));
      }
    });
  }

  double mean() const { return sum_abs(plain.data, size()) / double(plain.size()); }

  void lift_zeros(double level) {
    for (Index i = 0; i < plain.rows; ++i) {
      for (double& entry : std::span(plain.at(i, 0), plain.cols)) entry = entry > 0 ? entry : level;
    }
    halt();
  }

  void drop_dust(double least) {
    for (double& entry : std::span(plain.data, size())) entry = entry > least ? entry : 0;
  }

  Factor plain, ahead;
};

struct Momentum {
  double share = 0.8, ceiling = 1;

  void grow() {
    share = std::min(share * 1.1, ceiling);
    ceiling = std::min(ceiling * 1.01, 1.0);
  }
  void shrink() { ceiling = share, share /= 1.2; }
};

// A component can trade size between its two factors, which only the penalties notice. Steps on one
// factor at a time would take very long to find the best trade. Trades by less than a factor of
// `least` are not made.
inline void balance(Iterate& w, Iterate& v, Shrinkage on_w, Shrinkage on_v, double least = 1) {
  const Index k = w.plain.cols;
  const auto penalties = [&](ConstMatrix<double> factor, Shrinkage penalty) {
    List<Shrinkage> sums(k);
    for (Index i = 0; i < factor.rows; ++i) {
      for (Index j = 0; j < k; ++j) {
        sums[j].l1 += penalty.l1 * factor(i, j);
        sums[j].l2 += penalty.l2 * factor(i, j) * factor(i, j);
      }
    }
    return sums;
  };
  const List<Shrinkage> a = penalties(w.plain, on_w), b = penalties(v.plain, on_v);
  Vector up(k, 1.0), down(k, 1.0);
  for (Index j = 0; j < k; ++j) {
    if (!(a[j].l1 + a[j].l2 > kSafeMin<double> && b[j].l1 + b[j].l2 > kSafeMin<double>)) continue;
    double c = 1;
    for (int step = 0; step < 20; ++step)
      c *= std::sqrt(std::sqrt((b[j].l1 + b[j].l2 / c) / (c * c * (a[j].l1 + a[j].l2 * c))));
    if (const double trade = std::max(c, 1 / c); trade > least && trade < 1e60)
      up[j] = c, down[j] = 1 / c;
  }
  scale_cols<double>(w.plain, up.data()), scale_cols<double>(w.ahead, up.data());
  scale_cols<double>(v.plain, down.data()), scale_cols<double>(v.ahead, down.data());
}

// Finds a component that is empty or parallel to an earlier one in `own`, and hands its part to
// that one. Returns its number, or -1.
inline Index release_component(ConstMatrix<double> own_gram, Matrix<double> other) {
  for (Index j = 0; j < other.cols; ++j) {
    if (own_gram(j, j) == 0) return j;
    for (Index l = 0; l < j; ++l) {
      const double ratio = own_gram(j, l) / own_gram(l, l);
      if (ratio * own_gram(j, l) < (1 - 1e-10) * own_gram(j, j)) continue;
      for (Index i = 0; i < other.rows; ++i) other(i, l) += ratio * other(i, j);
      return j;
    }
  }
  return -1;
}

// Points a component in a new direction, without changing the product of the others.
inline void restart_component(Iterate& w, Iterate& v, Index j, Index seed) {
  const double level = 0x1p-63 * v.mean();
  for (Index i = 0; i < w.plain.rows; ++i) w.plain(i, j) = 0;
  for (Index i = 0; i < v.plain.rows; ++i)
    v.plain(i, j) = level * double(random_bits(seed * v.plain.rows + i));
  w.halt(), v.halt();
}

}  // namespace gramian::nmf
