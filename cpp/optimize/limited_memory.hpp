#pragma once

#include <deque>

#include "core/vector.hpp"

namespace gramian {

// The inverse Hessian that the latest steps suggest: BFGS's updates of factor / curvatures.
class LimitedMemory {
 public:
  struct Pair {
    Vector step, change;  // of x, and of the gradient
    double overlap;
  };

  // `curvatures` guesses the Hessian's diagonal, and may be empty.
  LimitedMemory(Index size, Index capacity, Values curvatures = {})
      : curvatures_(curvatures), n_(size), capacity_(capacity) {}

  // False if the pair shows no positive curvature, and is left out.
  bool add(Vector step, Vector change);
  // False if there was nothing to forget.
  bool forget();
  // Multiplies v by the inverse Hessian.
  void apply(double* v) const;

  const std::deque<Pair>& pairs() const { return pairs_; }  // oldest first

  double factor = 1;

 private:
  Values curvatures_;
  Index n_, capacity_;
  std::deque<Pair> pairs_;
};

}  // namespace gramian
