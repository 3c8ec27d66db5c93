#include "learn/loss.hpp"

#include "core/thread_pool.hpp"
#include "core/workspace.hpp"

namespace gramian {

Loss::Loss(LossSpec spec, const Samples& x, const double* y, Index k)
    : outputs(k),
      slopes(x.rows * k),
      spec_(spec),
      pointwise_(spec),
      x_(x),
      y_(y),
      shape_(x.rows * k) {}

LinePoint Loss::evaluate(const double* scores, const double* direction, double step) {
  using V = Vec<double>;
  const Index k = outputs, height = round_up(std::max<Index>(2048 / k, x_.rows / 64), 8);
  const double* const anchors = anchors_.empty() ? nullptr : anchors_.data();
  if (!direction) direction = scores, step = 0;

  const auto one_output = [&](Index begin, Index end) {
    V value(0), slope(0);
    for_each_vector<double>(begin, end, [&](Index i, auto lanes) {
      static constexpr double kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1};
      const V weight = lanes.load(x_.weights ? x_.weights + i : kOnes),
              along = lanes.load(direction + i);
      // A row without weight may lie so far out that its loss overflows.
      const V score = select(weight > V(0), mul_add(V(step), along, lanes.load(scores + i)), V(0));
      const auto point =
          pointwise_.at(score, lanes.load(y_ + i), anchors ? lanes.load(anchors + i) : V(0));
      value = mul_add(weight, point.value, value);
      slope = mul_add(weight * point.slope, along, slope);
      lanes.store(&slopes[i], weight * point.slope);
      lanes.store(&shape_[i], weight * point.curvature);
    });
    return LinePoint{step, reduce_add(value), reduce_add(slope)};
  };
  const auto many_outputs = [&](Index begin, Index end) {
    LinePoint sum{step, 0, 0};
    const Scratch<double> moved((end - begin) * k);
    for (Index e = begin * k; e < end * k; ++e)
      moved[e - begin * k] = scores[e] + step * direction[e];
    for (Index i = begin; i < end; ++i) {
      const double weight = x_.weight(i);
      if (weight == 0) continue;
      sum.value += weight * pointwise_.at_classes(&moved[(i - begin) * k], k, Index(y_[i]),
                                                  anchors ? anchors + i * k : nullptr,
                                                  &slopes[i * k], &shape_[i * k]);
      for (Index e = i * k; e < (i + 1) * k; ++e) sum.slope += (slopes[e] *= weight) * direction[e];
    }
    return sum;
  };

  const Scratch<LinePoint> parts(ceil_div(x_.rows, height));
  parallel_ranges(x_.rows, height, 200.0 * double(x_.rows * k), [&](Index begin, Index end) {
    parts[begin / height] = k == 1 ? one_output(begin, end) : many_outputs(begin, end);
  });
  LinePoint total{step, 0, 0};
  for (const LinePoint& part : parts) total.value += part.value, total.slope += part.slope;
  return total;
}

void Loss::curve(Range rows, double* block) const {
  if (outputs == 1) {
    for (Index i = 0; i < rows.size(); ++i) block[i] *= shape_[rows.begin + i];
    return;
  }
  for (Index i = rows.begin; i < rows.end; ++i, block += outputs) {
    pointwise_.curve(&shape_[i * outputs], outputs, Index(y_[i]), x_.weight(i), block);
  }
}

Vector Loss::curvatures(Index a, Index b) const {
  Vector entries(x_.rows), unit(outputs);
  for (Index i = 0; i < x_.rows; ++i) {
    for (Index c = 0; c < outputs; ++c) unit[c] = c == b;
    curve({i, i + 1}, unit.data());
    entries[i] = unit[a];
  }
  return entries;
}

Values Loss::mean_curvatures() {
  if (outputs == 1) return shape_;
  means_.assign(x_.rows, 0);
  for (Index i = 0; i < x_.rows; ++i) {
    for (const double s : Values(shape_).subspan(i * outputs, outputs))
      means_[i] += spec_.kind == LossKind::logistic ? s * (1 - s) : 2 * s;
    means_[i] *= x_.weight(i) / double(outputs - 1);
  }
  return means_;
}

void Loss::stiffen(double stiffness) {
  pointwise_.piecewise.stiffness = stiffness;
  anchors_.resize(slopes.size());
  for (Index i = 0; i < x_.rows; ++i) {
    for (Index e = i * outputs; e < (i + 1) * outputs; ++e)
      anchors_[e] = x_.weight(i) > 0 ? slopes[e] / x_.weight(i) : 0;
  }
}

std::pair<double, double> Loss::exact_value_and_gap(const double* scores) const {
  const Piecewise exact = Piecewise::of(spec_);
  double value = 0, bound = 0;
  const auto add = [&](double weight, double residual, double weighted_slope) {
    value += weight * exact.at(residual).value;
    bound += weighted_slope * residual - exact.dead_zone * std::abs(weighted_slope);
  };
  for (Index i = 0; i < x_.rows; ++i) {
    const double weight = x_.weight(i), y = y_[i], *s = scores + i * outputs;
    if (weight == 0) continue;
    if (is_regression(spec_.kind)) add(weight, *s - y, slopes[i]);
    if (!is_regression(spec_.kind) && outputs == 1) add(weight, 1 - y * *s, -y * slopes[i]);
    for (Index c = 0; outputs > 1 && c < outputs; ++c) {
      if (c != Index(y)) add(weight, 1 + s[c] - s[Index(y)], slopes[i * outputs + c]);
    }
  }
  return {value, value - bound};
}

}  // namespace gramian
