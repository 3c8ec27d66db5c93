// The losses of a single sample, for a scalar or a vector of samples. Every solver uses these.
#pragma once

#include "learn/loss_spec.hpp"
#include "simd/lanes.hpp"

namespace gramian {

// A loss and its first two derivatives.
template <class V>
struct LossPoint {
  V value, slope, curvature;
};

// All the piecewise losses are one formula in a residual r:
//
//   max over low <= a <= high of  a r - dead_zone |a| - (a - anchor)² / (2 stiffness)
//
// The maximizer is the slope. Infinite stiffness gives the hinge and the absolute error, and a
// finite one around the last slope gives their augmented Lagrangians.
struct Piecewise {
  static constexpr double kHuge = 1e300;
  double low, high, stiffness, dead_zone = 0;
  double margin = 1;  // a classifier's residual is margin - y score

  static Piecewise of(LossSpec spec) {
    switch (spec.kind) {
      case LossKind::huber: return {-spec.epsilon, spec.epsilon, 1};
      case LossKind::epsilon_insensitive: return {-1, 1, kHuge, spec.epsilon};
      case LossKind::squared_epsilon_insensitive: return {-kHuge, kHuge, 2, spec.epsilon};
      case LossKind::hinge: return {0, 1, kHuge};
      case LossKind::squared_hinge: return {0, kHuge, 2};
      case LossKind::modified_huber: return {0, 4, 2};
      case LossKind::perceptron: return {0, 1, kHuge, 0, 1e-290};  // a score of zero is a mistake
      default: return {-kHuge, kHuge, 1};
    }
  }

  template <class V>
  GRAMIAN_INLINE LossPoint<V> at(V r, V anchor = V(0)) const {
    const V shifted = mul_add(anchor, V(1 / stiffness), r), a = slope(shifted);
    return {bound(r, a, anchor), a,
            lanes::select<V>((a == free_slope(shifted)) & (lanes::abs(shifted) >= V(dead_zone)),
                             V(stiffness), V(0))};
  }

  template <class V>
  GRAMIAN_INLINE V free_slope(V r) const {
    return lanes::copysign(lanes::max(lanes::abs(r) - dead_zone, V(0)), r) * stiffness;
  }
  template <class V>
  GRAMIAN_INLINE V slope(V r) const {
    return lanes::min(lanes::max(free_slope(r), V(low)), V(high));
  }

  // What is maximized: for any a within the limits, a lower bound of the loss.
  template <class V>
  GRAMIAN_INLINE V bound(V r, V a, V anchor = V(0)) const {
    const V stiff = stiffness == kHuge ? V(0) : (a - anchor) * (a - anchor) * (0.5 / stiffness);
    return a * r - dead_zone * lanes::abs(a) - stiff;
  }
};

struct Pointwise {
  explicit Pointwise(LossSpec spec) : kind(spec.kind), piecewise(Piecewise::of(spec)) {}

  // Classes are -1 and 1. `anchor` is a slope with respect to the score.
  template <class V>
  GRAMIAN_INLINE LossPoint<V> at(V score, V y, V anchor = V(0)) const {
    using std::exp, std::log, std::log1p;
    if (kind == LossKind::logistic) {
      const V margin = y * score, small = exp(-lanes::abs(margin)), likely = V(1) / (V(1) + small);
      const V wrong = lanes::select<V>(margin > V(0), small * likely, likely);
      return {log1p(small) + lanes::max(-margin, V(0)), -y * wrong, small * likely * likely};
    }
    if (kind == LossKind::poisson) {  // half the deviance
      const V mean = exp(score);
      return {mean - y + y * (log(lanes::max(y, V(1e-300))) - score), mean - y, mean};
    }
    if (is_regression(kind)) return piecewise.at(score - y, anchor);
    const LossPoint<V> point = piecewise.at(V(piecewise.margin) - y * score, -y * anchor);
    return {point.value, -y * point.slope, point.curvature};
  }

  // The slope alone, for any loss but Poisson's.
  GRAMIAN_INLINE double slope(double score, double y) const {
    if (kind == LossKind::squared) return score - y;
    if (kind == LossKind::logistic) return -y / (1 + std::exp(y * score));
    if (is_regression(kind)) return piecewise.slope(score - y);
    return -y * piecewise.slope(piecewise.margin - y * score);
  }

  // For a score per class: softmax if the loss is logistic, and else Weston and Watkins's sum over
  // the wrong classes. Writes the slopes, and what `curve` needs. `anchors` may be null.
  double at_classes(const double* scores, Index k, Index label, const double* anchors,
                    double* slopes, double* shape) const {
    double value = 0;
    if (kind == LossKind::logistic) {
      const double top = *std::max_element(scores, scores + k);
      for_each_vector<double>(0, k, [&](Index c, auto lanes) {
        lanes.store(shape + c, exp(lanes.load(scores + c) - top));
      });
      double others = 0;
      for (Index c = 0; c < k; ++c) others += c == label ? 0 : shape[c];
      const double total = others + shape[label];
      for (Index c = 0; c < k; ++c) slopes[c] = shape[c] *= 1 / total;
      slopes[label] = -others / total;
      return scores[label] == top ? std::log1p(others) : std::log(total) + top - scores[label];
    }
    slopes[label] = shape[label] = 0;
    for (Index c = 0; c < k; ++c) {
      if (c == label) continue;
      const auto point =
          piecewise.at(piecewise.margin + scores[c] - scores[label], anchors ? anchors[c] : 0.0);
      value += point.value;
      slopes[label] -= slopes[c] = point.slope;
      shape[c] = point.curvature;
    }
    return value;
  }

  // Multiplies v by `weight` times the Hessian of at_classes.
  void curve(const double* shape, Index k, Index label, double weight, double* v) const {
    double centre = 0, total = 0;
    for (Index c = 0; c < k; ++c) centre += shape[c] * v[c];
    if (kind != LossKind::logistic) centre = v[label];
    for (Index c = 0; c < k; ++c) total += v[c] = weight * shape[c] * (v[c] - centre);
    if (kind != LossKind::logistic) v[label] = -total;
  }

  LossKind kind;
  Piecewise piecewise;
};

}  // namespace gramian
