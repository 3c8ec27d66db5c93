#pragma once

#include <cmath>

#include "data/design.hpp"
#include "learn/loss_spec.hpp"

namespace gramian {

// The user's penalty on the coefficients of Z, where each has its own weights.
struct Penalty {
  Penalty() = default;
  // For `size` coefficients, `outputs` to a column. Those past the scaled columns are free.
  Penalty(PenaltySpec spec, Values scales, Index outputs, Index size)
      : l1(size), l2(size), positive(spec.positive), has_l1(spec.l1 > 0 || spec.positive) {
    for (Index j = 0; j < std::ssize(scales); ++j) {
      for (Index i = j * outputs; i < (j + 1) * outputs; ++i) {
        l1[i] = spec.l1 * scales[j];
        l2[i] = spec.l2 * scales[j] * scales[j];
      }
    }
  }

  double value(Values u) const {
    double sum = 0;
    for (std::size_t i = 0; i < u.size(); ++i)
      sum += (l1[i] + l2[i] * std::abs(u[i]) / 2) * std::abs(u[i]);
    return sum;
  }
  // How far a pull on a zero coefficient exceeds what the penalty holds back.
  double excess(Index i, double pull) const { return (positive ? pull : std::abs(pull)) - l1[i]; }
  // Whether it is too light to keep a coefficient with this curvature from the huge values that the
  // difference of two near twins needs.
  bool is_loose(Index i, double curvature) const { return l1[i] + 1e5 * l2[i] < 1e-5 * curvature; }

  Penalty subset(std::span<const Index> chosen) const {
    Penalty part;
    for (const Index i : chosen) part.l1.push_back(l1[i]), part.l2.push_back(l2[i]);
    part.positive = positive, part.has_l1 = has_l1;
    return part;
  }

  Vector l1, l2;
  bool positive = false, has_l1 = false;
};

}  // namespace gramian
