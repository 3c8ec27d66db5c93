// A factorization machine whose parameters are independent Gaussians, and the update that lowers
//
//   ½ Σᵢ curvatureᵢ E(scoreᵢ - targetᵢ)² + noise KL(posterior ‖ prior)
//
// The score is linear in the parameters of any one column, so they are updated together.
#pragma once

#include "lowrank/machine.hpp"

namespace gramian {

class MachinePosterior {
 public:
  struct Row {
    double score = 0;  // its mean
    double target = 0, curvature = 0;
    double own_variance = 0;  // the terms of the score's variance that involve one column alone
  };

  // Every mean and variance starts at zero.
  MachinePosterior(const MachineColumns& x, Index factors);

  // Gives the factors random means.
  void scatter(double deviation, std::uint64_t seed);
  // Updates each column once, going `stride` times the way to each mean's best value. The seed
  // orders the stages.
  void sweep(double noise, double stride, std::uint64_t seed);
  double score_variance(Index i) const;

  // A column's parameters are its factors, zeros up to whole vectors, and then its coefficient.
  const Index factors, linear, width;
  const double* means(Index j) const { return &means_[j * width]; }
  const double* variances(Index j) const { return &variances_[j * width]; }

  Vector priors;  // each parameter's variance, which all columns share
  List<Row> rows;

 private:
  Index sums_size() const { return (linear + 4) * width; }
  double work_per_entry() const { return double(width * (2 * linear + 48)); }
  void update(Index j, double noise, double stride);
  void gather(Index j, Range entries, double* sums) const;
  void move(Index j, const double* mean, const double* variance);
  template <class Task>
  void for_each_column(const Task& task);

  const MachineColumns& x_;
  std::vector<Index> order_;  // of the stages
  Vector means_, variances_;
  // For each row and factor, with mean m and variance v: Σ m x, Σ v x² and Σ v m x³.
  Vector moments_;
};

}  // namespace gramian
