// A convex quadratic, as coordinate descent sees it: its slopes at a point that moves.
#pragma once

#include "data/design.hpp"
#include "iterative/krylov.hpp"

namespace gramian {

// The coordinates that a Newton step moves.
struct Support {
  std::vector<Index> active;
  Vector ridge;  // to add to their diagonal
  // The positions in `active` that are so lightly penalized that near twins among them matter.
  std::vector<Index> loose;
  std::vector<Index> groups;  // the positions where a column starts that has all its outputs there
};

class Quadratic {
 public:
  virtual double slope(Index j) const = 0;
  virtual void move(Index j, double distance) = 0;
  virtual void move(std::span<const Index> active, const double* distances);
  // y = H x within the coordinates `active`.
  virtual void multiply(std::span<const Index> active, const double* x, double* y) const = 0;
  // Overwrites b with (H + diag(ridge))⁻¹ b there, exactly or at about the cost of `effort` sweeps.
  virtual void solve(const Support& support, Index effort, double* b) = 0;
  // How many sweeps cost as much as the least that `solve` can do.
  virtual Index solve_cost(Index active) const = 0;

  Vector diagonal;
  Index outputs = 1;  // to a column; if there are several, moving them together changes nothing
  bool seeks_twins = true;
  bool has_twins = false;  // `solve` has met a direction that a stored Hessian is too coarse for

 protected:
  ~Quadratic() = default;
};

// From a stored, symmetric Hessian. A coordinate that does not move costs nothing. `exact` gives
// the same products from the data, for the long steps between near twins.
class GramQuadratic final : public Quadratic {
 public:
  GramQuadratic(ConstMatrix<double> hessian, Product exact, Vector start);

  double slope(Index j) const override { return slopes[j]; }
  void move(Index j, double distance) override;
  void move(std::span<const Index> active, const double* distances) override;
  void multiply(std::span<const Index> active, const double* x, double* y) const override;
  void solve(const Support& support, Index effort, double* b) override;
  Index solve_cost(Index active) const override;

  Vector slopes;

 private:
  // sum += H x, where x is zero outside `active`.
  void add_product(std::span<const Index> active, const double* x, bool exactly, double* sum) const;

  ConstMatrix<double> hessian_;
  Product exact_;
  Index wasted_products_ = 0;  // on columns that proved to be truly dependent
};

// With the Hessian Zᵀ diag(h) Z of some columns, less their h-weighted means.
class ColumnQuadratic final : public Quadratic {
 public:
  ColumnQuadratic(std::span<const Column> columns, Values h, Values means, double total_weight,
                  Vector start);

  double slope(Index j) const override { return start_[j] + overlap(j, state_); }
  using Quadratic::move;
  void move(Index j, double distance) override { add(j, distance, state_); }
  void multiply(std::span<const Index> active, const double* x, double* y) const override;
  void solve(const Support& support, Index effort, double* b) override;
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

}  // namespace gramian
