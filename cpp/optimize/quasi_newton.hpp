// The directions of L-BFGS, with or without bounds (Byrd, Lu, Nocedal and Zhu).
#pragma once

#include "optimize/descent.hpp"
#include "optimize/limited_memory.hpp"

namespace gramian {

class QuasiNewton {
 public:
  QuasiNewton(Index size, Index capacity, bool is_bounded);

  Index size() const { return n_; }
  bool is_bounded() const { return !gram_.empty(); }
  const LimitedMemory& memory() const { return memory_; }

  // Makes the inverse Hessian `factor` times the identity.
  void reset(double factor);
  // False if the step from x0 to x1 shows no positive curvature, and is left out.
  bool learn(const double* x0, const double* x1, const double* gradient0, const double* gradient1);

  void direction(const double* gradient, double* to) const;
  // A step of 1 keeps within the bounds. Returns the longest that does.
  double direction(const double* x, const double* gradient, Bounds bounds, double* to) const;

 private:
  double try_same_face(Values x, const double* gradient, Bounds bounds, double* to) const;

  Index n_, capacity_;
  LimitedMemory memory_;
  Vector gram_;  // of the change and the step of each pair in turn
};

}  // namespace gramian
