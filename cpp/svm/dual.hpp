// The dual of a two-class support vector machine, in coefficients β = y α that carry their sign:
//
//   minimize ½ βᵀKβ - yᵀβ   subject to   Σβ = 0,  low <= β <= high.
//
// With residuals r = y - Kβ, moving weight from βⱼ to βᵢ pays when rᵢ > rⱼ. So β is optimal once
// no coefficient that can rise has a larger residual than one that can fall.
#pragma once

#include "core/vector.hpp"

namespace gramian::svm {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The largest residual of a coefficient that can rise, and the least of one that can fall.
struct Extremes {
  double top = -kInfinity, bottom = kInfinity;

  double gap() const { return top - bottom; }
};

// A whole problem, or the part of one that is left when the other coefficients are held.
struct Dual {
  Index size() const { return std::ssize(samples); }
  bool can_rise(Index i) const { return beta[i] < high[i]; }
  bool can_fall(Index i) const { return beta[i] > low[i]; }
  bool is_free(Index i) const { return can_rise(i) && can_fall(i); }

  // Appends a sample with coefficient zero. Its label is 1 or -1.
  void add(Index sample, double label, double cost);
  Dual part(std::span<const Index> members) const;
  // Sets βᵢ += change, and onto a bound if only rounding parts it from that.
  void move(Index i, double change);

  Extremes extremes() const;
  // The rounding error of the residuals. It is not finite if the fit has overflowed.
  double noise() const;
  // These two are of a whole problem.
  double objective() const;
  double intercept() const;

  List<Index> samples;  // the rows of the training data
  Vector beta, residuals, low, high;
  Vector diagonal;  // |Kᵢᵢ|, known at least where βᵢ is not zero
};

// A kernel matrix whose rows are padded with zeros to whole vectors.
class PaddedGram {
 public:
  explicit PaddedGram(Index size);

  Matrix<double> view() const { return storage_.left(storage_.rows); }

 private:
  ScratchMatrix<double> storage_;
};

// Closes the gap to `tolerance`, or to the noise, with all of K at hand. Each change to a pair of
// coefficients uses up one of `steps_left`.
void solve_by_pairs(const PaddedGram& gram, Dual& dual, double tolerance, Index& steps_left);

// Minimizes over the `free` coefficients, holding each that meets a bound. Returns the operations
// that it took.
double descend_face(ConstMatrix<double> gram, Dual& dual, std::span<const Index> free);

}  // namespace gramian::svm
