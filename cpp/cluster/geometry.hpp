// Rows, centres, and the exact distance between them, by which every label is defined.
#pragma once

#include <optional>

#include "cluster/cluster.hpp"
#include "core/workspace.hpp"

namespace gramian::cluster {

// The samples, copied if they are dense but not floats in C order.
class PlainRows : public Samples {
 public:
  explicit PlainRows(const Samples& given);

  // Entries in an average row.
  Index width() const { return ceil_div(entries(), rows); }
  // Calls `use` with the first entry of a dense row.
  template <class Use>
  decltype(auto) read(Index i, const Use& use) const {
    if (dense.holds<float>()) return use(static_cast<const float*>(dense.data) + i * cols);
    return use(static_cast<const double*>(dense.data) + i * cols);
  }

 private:
  std::optional<ScratchBytes> copy_;
};

// Coordinates (x - origin) scale, in which the data's own units and offsets are gone. The scale is
// a power of two, and sparse rows keep their origin.
struct Frame {
  // Judged from a few of the rows.
  Frame(const Samples& x, bool is_centred);

  // A sum of distances in the data's units.
  double restore(double cost, Metric metric) const {
    return metric == Metric::squared ? cost / scale / scale : cost / scale;
  }

  Vector origin;  // repeated, so that short rows are shifted several at a time
  double scale;
};

// Centres in the data's units, and in float32 as `RoughRows` reads them.
class Centres {
 public:
  Centres(const Samples& x, const Frame& frame_, Metric metric_, Index count_);
  Centres(const Samples& x, const Frame& frame_, Metric metric_, ConstMatrix<double> positions);

  const double* operator[](Index j) const { return exact_.data() + j * cols; }
  ConstMatrix<double> positions() const { return as_rows(exact_.data(), count, cols); }
  // Different centres may be placed at the same time. Call `publish` before rows are scored.
  void place(Index j, const double* position);
  void place_on_row(Index j, const Samples& x, Index i);
  void publish();

  // These are in the frame's units, and squared if the metric is.
  double distance(const PlainRows& x, Index i, Index j) const;
  double distance(const double* point, Index j) const;

  const Frame& frame;
  const Metric metric;
  const Index count, cols;
  // A row for each centre, times -2 under the squared metric. Sparse rows read the transpose.
  const Index stride;
  const Scratch<float> rough, rough_sizes, transposed;

 private:
  void refresh(Index j);
  double sparse_distance(const Samples& x, Index i, Index j) const;

  Scratch<double> exact_, sizes_;  // a size is a distance from the origin
};

// The weighted sum of the distances in each cluster, in the frame's units.
Vector cluster_costs(const PlainRows& x, const Centres& centres, const Label* labels);

}  // namespace gramian::cluster
