// The linear model ‖r + Jp‖ of a nonlinear least-squares problem, and Levenberg-Marquardt steps on
// it. J is read once, for [R c] = Qᵀ[J r]. A step minimizes ‖c + Rp‖² + λ‖Dp‖² over a box, by the
// QR of √λ I stacked on RD⁻¹, and λ is the least that keeps ‖Dp‖ within a radius (Moré, 1978).
#pragma once

#include "core/any_matrix.hpp"
#include "core/vector.hpp"

namespace gramian::fitting {

struct Step {
  double damping;  // λ, which is 0 if the radius did not bind
  double length;   // ‖Dp‖
  double gain;     // the fall in ‖r + Jp‖², over unit²
  double slope;    // -rᵀJp over unit²
};

class LinearModel {
 public:
  // `unit` is about ‖r‖. Dividing by it keeps the squares in range.
  LinearModel(AnyMatrix jacobian, AnyMatrix residuals, double unit);

  Index size() const { return n_; }
  // Of the columns of J.
  Values norms() const { return norms_; }
  // Jᵀr over the norms and the unit.
  Values cosines() const { return cosines_; }

  // `scale` is D, and `damping` a guess at λ. The box holds 0; without one, pass empty limits.
  // `sides` gets -1 or 1 where p is on a limit.
  Step step(Values scale, double radius, double damping, Values lower, Values upper, double* p,
            Index* sides);

  // How the last step would change, with the same λ and sides, if r grew by `excess`.
  // Returns the length of that change.
  double correct(ConstMatrix<double> jacobian, Values excess, double* change) const;

 private:
  Matrix<const double> scaled() const { return as_rows(scaled_.data(), n_, Index(c_.size())); }
  Matrix<const double> factor() const;
  Vector fitted(Values u) const;
  double damped_value(Values u, double root) const;
  Vector solve_free(double root);
  bool move_towards(const Vector& target, double root);
  bool release(double root);
  void solve_in_box(double root);

  Index n_;
  double unit_;
  Vector columns_, c_, norms_, cosines_;  // R has unit columns, each contiguous

  // The last step, in the variables u = Dp / unit.
  Vector scale_, scaled_, lower_, upper_, u_, factor_;
  List<Index> sides_, free_;
};

}  // namespace gramian::fitting
