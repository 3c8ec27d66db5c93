// Lloyd's iteration: label the rows, then move each centre to the mean or median of its own.
//
// A row is measured again only when the centres have drifted by its slack (after Hamerly, 2010),
// and only rows that change cluster touch the sums.
#pragma once

#include "cluster/rough.hpp"
#include "cluster/sums.hpp"

namespace gramian::cluster {

class Lloyd {
 public:
  // Moves the centres, and keeps `labels` those of their present positions.
  Lloyd(const RoughRows& x, Centres& centres, Label* labels);

  // Iterates until no label changes, or the squared shifts of the centres sum to no more than the
  // tolerance times the mean variance of the columns. Clusters that lie far apart inflate that, so
  // means must also gain no more than the tolerance times the cost. Returns whether it got there.
  bool converge(const Progress& progress);
  // Call `assign` after moving centres.
  void move_centre(Index j, const double* position);
  // Returns whether any label changed.
  bool assign();

  const ClusterSums& sums() const { return sums_; }
  Index iterations() const { return iterations_; }

 private:
  Index assign_range(Range range, const float* drifts, List<Move>& moves) const;
  void fill_empty_clusters();
  void update_centres();
  double mean_variance() const;
  double cost() const;
  double estimated_cost() const;

  const RoughRows& x_;
  Centres& centres_;
  Label* const labels_;
  const Index n_, k_, step_;
  Scratch<float> slacks_;
  List<List<Move>> moves_;  // of each task
  ClusterSums sums_;
  Vector shifts_;        // since the last assignment, not squared
  Vector reaches_;       // for `find_medians`
  List<char> is_stale_;  // whether a cluster has changed since its centre was found
  Index measured_, iterations_ = 0;
  bool is_labelled_ = false;
};

}  // namespace gramian::cluster
