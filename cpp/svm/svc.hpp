// A support vector classifier: one machine for each pair of classes, in the order (0, 1), (0, 2),
// ... (1, 2), ..., which is positive for the first of its two. As in LIBSVM, the coefficients have
// a column per sample and a row for each class but that sample's own.
#pragma once

#include "optimize/progress.hpp"
#include "svm/working_sets.hpp"

namespace gramian::svm {

constexpr Index pair_count(Index classes) { return classes * (classes - 1) / 2; }
constexpr Index pair_number(Index first, Index second, Index classes) {
  return first * (2 * classes - first - 1) / 2 + second - first - 1;
}
// The row that holds a sample's coefficient against another class.
constexpr Index coef_row(Index own, Index other) { return other - (other > own); }

struct Fit {
  List<Index> support;  // by class, and in rising order within each
  List<Index> counts;   // of each class's support vectors
  Vector coef;
  Vector intercepts;  // these three have an entry per pair
  List<Index> steps;
  std::vector<Outcome> outcomes;
};

// A sample's coefficients are bounded by its cost. A class with no positive cost loses every vote.
Fit fit_classifier(const TrainingKernel& source, std::span<const Index> labels, Index classes,
                   Values costs, const Settings& settings);

// 1 / (columns · the weighted variance of all the entries), or 1 if they are equal.
double scaled_gamma(const Samples& x);

struct Machines {
  std::span<const Index> counts;
  ConstMatrix<double> coef;
  const double* intercepts;
};

// Write a column per pair, from the support vectors or from those columns of a kernel matrix.
void decide(const Machines& machines, const Kernel& kernel, const Samples& vectors,
            const Samples& x, Matrix<double> out);
void decide(const Machines& machines, std::span<const Index> support, AnyMatrix values,
            Matrix<double> out);

// Writes each class's votes. With `confidence`, its summed decisions add less than a third of one.
void count_votes(ConstMatrix<double> decisions, bool confidence, Matrix<double> votes);

}  // namespace gramian::svm
