// Clustering around centres: k-means and k-medians.
//
// A row's label is its nearest centre by differences in float64, the first of equals. Products in
// float32 and bounds only rule centres out, so fitting and predicting always agree.
#pragma once

#include "data/samples.hpp"
#include "optimize/progress.hpp"

namespace gramian::cluster {

using Label = std::int32_t;

enum class Metric { squared, manhattan };

// Where the runs start: from `positions`, `clusters` rows for each, or else by greedy k-means++
// from a row of `draws`, uniform in [0, 1): one for the first centre and as many for each other.
struct Starts {
  Index clusters;
  ConstMatrix<double> positions, draws;
};

struct Clustering {
  Matrix<double> centres;
  Label* labels;
  double cost = 0;
  Index iterations = 0, occupied = 0;
  bool has_converged = false;
};

// Keeps the best run. Weights must be positive. With `is_single`, centres are rounded to float32.
void find_clusters(const Samples& x, Metric metric, const Starts& starts, bool is_single,
                   const Progress& progress, Clustering& best);

// Labels the rows. With `is_costed`, returns the weighted sum of their distances.
double assign_rows(const Samples& x, Metric metric, ConstMatrix<double> centres, Label* labels,
                   bool is_costed);

// For each cluster, Σ weight (row - centre) and Σ weight. Those of different blocks of rows add.
void sum_by_cluster(const Samples& x, ConstMatrix<double> centres, const Label* labels,
                    Matrix<double> pulls, double* weights);

// The distance, not squared, from each row to each centre. `out` is in C order.
void find_distances(const Samples& x, Metric metric, ConstMatrix<double> centres, AnyMatrix out);

}  // namespace gramian::cluster
