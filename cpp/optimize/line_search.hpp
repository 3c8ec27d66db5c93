#pragma once

#include <cmath>

#include "core/function_ref.hpp"
#include "core/matrix.hpp"

namespace gramian {

// A convex function along a line, at one step length.
struct LinePoint {
  double step, value, slope;
};

// Looks for a step of at most `longest` that lowers the function and leaves at most `flatness` of
// its slope, by secants on the slope. The last step that it evaluates is the one returned, which
// is zero if rounding hides any decrease.
inline LinePoint search_line(FunctionRef<LinePoint(double)> at, LinePoint start, double flatness,
                             double longest) {
  const double noise = 8 * kEpsilon<double> * std::abs(start.value);
  LinePoint low = start, high{INFINITY, 0, 0};
  double step = std::min(1.0, longest);
  for (int trial = 0; trial < 60; ++trial) {
    const LinePoint point = at(step);
    const bool lower = point.value <= start.value + 1e-4 * step * start.slope + noise;
    if (lower &&
        (std::abs(point.slope) <= -flatness * start.slope || (point.slope < 0 && step >= longest)))
      return point;

    const LinePoint before = low;
    (lower && point.slope < 0 ? low : high) = point;
    if (std::isinf(high.step)) {
      const double reach = low.slope / std::min(before.slope - low.slope, -1e-300);
      step = std::min(low.step + (low.step - before.step) * std::clamp(reach * 1.3, 0.2, 4.0),
                      longest);
      continue;
    }
    const double width = high.step - low.step, share = low.slope / (low.slope - high.slope);
    if (width <= 1e-3 * low.step) break;
    // Secants crawl where the slope bends sharply, so every other trial halves the interval, or
    // cuts it to a tenth while nothing lower has been found.
    const bool is_trusted = low.step == 0 && (trial < 4 || share < 0.1);
    const bool secant = share > 0 && share < 1 && (trial % 2 == 0 || is_trusted);
    step = low.step + width * (secant ? std::clamp(share, 0.02, 0.9) : low.step == 0 ? 0.1 : 0.5);
  }
  return at(low.step);
}

}  // namespace gramian
