// The names of what a linear model minimizes.
#pragma once

namespace gramian {

enum class LossKind {
  squared,
  huber,
  epsilon_insensitive,
  squared_epsilon_insensitive,
  poisson,
  hinge,
  squared_hinge,
  modified_huber,
  perceptron,
  logistic,
};

constexpr bool is_regression(LossKind kind) { return kind <= LossKind::poisson; }

struct LossSpec {
  LossKind kind;
  double epsilon = 0;
};

// l1 ‖W‖₁ + l2 ‖W‖² / 2, in the user's units. The intercept is never penalized.
struct PenaltySpec {
  double l1 = 0, l2 = 0;
  bool positive = false;  // coefficients may not be negative
};

}  // namespace gramian
