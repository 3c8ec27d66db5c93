// A convex quadratic, as coordinate descent sees it: its slopes at a point that moves.
#pragma once

#include "data/design.hpp"

namespace gramian {

class Quadratic {
 public:
  virtual double slope(Index j) const = 0;
  virtual void move(Index j, double distance) = 0;
  // y = H x within the coordinates `active`.
  virtual void multiply(std::span<const Index> active, const double* x, double* y) const = 0;
  // Overwrites b with (H + diag(ridge))⁻¹ b there, exactly or at about the cost of `effort` sweeps.
  virtual void solve(std::span<const Index> active, Values ridge, Index effort,
                     double* b) const = 0;
  // How many sweeps cost as much as the least that `solve` can do.
  virtual Index solve_cost(Index active) const = 0;

  Vector diagonal;

 protected:
  ~Quadratic() = default;
};

// From a stored, symmetric Hessian. A coordinate that does not move costs nothing.
class GramQuadratic final : public Quadratic {
 public:
  GramQuadratic(ConstMatrix<double> hessian, Vector start);

  double slope(Index j) const override { return slopes[j]; }
  void move(Index j, double distance) override;
  void multiply(std::span<const Index> active, const double* x, double* y) const override;
  void solve(std::span<const Index> active, Values ridge, Index effort, double* b) const override;
  Index solve_cost(Index active) const override;

  Vector slopes;

 private:
  ConstMatrix<double> hessian_;
};

// With the Hessian Zᵀ diag(h) Z of some columns, less their h-weighted means.
class ColumnQuadratic final : public Quadratic {
 public:
  ColumnQuadratic(std::span<const Column> columns, Values h, Values means, double total_weight,
                  Vector start);

  double slope(Index j) const override { return start_[j] + overlap(j, state_); }
  void move(Index j, double distance) override { add(j, distance, state_); }
  void multiply(std::span<const Index> active, const double* x, double* y) const override;
  void solve(std::span<const Index> active, Values ridge, Index effort, double* b) const override;
  Index solve_cost(Index) const override { return 6; }

 private:
  // A combination of the columns, times h, and its mean.
  struct Combination {
    Vector weighted;
    double mean = 0;
  };
  void add(Index j, double factor, Combination& sum) const;
  double overlap(Index j, const Combination& sum) const;

  std::span<const Column> columns_;
  Values h_, means_;
  double total_weight_;
  Vector start_;
  Combination state_;
};

double dot(Column column, const double* x);

// Overwrites a symmetric semidefinite matrix, given as its lower triangle, with the Cholesky factor
// of that plus a hair on the diagonal: enough to make it definite, and too little to matter.
void factor_damped(Matrix<double> a);

}  // namespace gramian
