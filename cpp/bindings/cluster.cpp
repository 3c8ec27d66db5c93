#include "cluster/cluster.hpp"

#include <random>

#include "bindings/samples.hpp"
#include "blas/copy.hpp"
#include "cluster/coclustering.hpp"

namespace gramian::bindings {
namespace {

using cluster::Label, cluster::Metric;
using Labels = Contiguous<Label>;

Metric metric_of(bool is_manhattan) { return is_manhattan ? Metric::manhattan : Metric::squared; }

ConstMatrix<double> centres_for(const Samples& x, const Doubles& centres) {
  require(centres.ndim() == 2 && centres.shape(0) > 0 && centres.shape(0) <= INT32_MAX &&
              centres.shape(1) == x.cols,
          "The cluster centers must be a matrix with as many columns as X.");
  const ConstMatrix<double> view = as_rows(centres.data(), centres.shape(0), x.cols);
  require(is_finite(view), "The cluster centers contain NaN or infinity.");
  return view;
}

bool are_labels(const Labels& labels, Index clusters) {
  return std::all_of(labels.data(), labels.data() + labels.size(),
                     [&](Label j) { return j >= 0 && j < clusters; });
}

double entries_met(const Samples& x, Index centres) {
  return double(x.entries() + x.rows + x.cols) * double(centres + 8) / 8;
}

// NumPy's RandomState(seed).random_sample(count), without the 0.2 ms that it takes to make one.
Doubles legacy_draws(std::uint32_t seed, Index count) {
  std::mt19937 bits(seed);
  Doubles draws(count);
  std::generate_n(draws.mutable_data(), count, [&] {
    const std::uint64_t high = bits() >> 5, low = bits() >> 6;
    return double(high << 26 | low) * 0x1p-53;
  });
  return draws;
}

py::tuple find_clusters(py::handle x_object, py::handle weights, bool is_manhattan, Index clusters,
                        const Doubles& start, bool is_drawn, bool is_single, double tolerance,
                        Index most_iterations, py::handle on_iteration) {
  const SampleArrays x(x_object, weights);
  require(clusters > 0 && clusters <= std::min<Index>(x.rows, INT32_MAX),
          "There must be from 1 to as many clusters as rows.");
  require(!x.weights || std::count(x.weights, x.weights + x.rows, 0.0) == 0,
          "Rows without weight must be left out.");
  cluster::Starts starts{clusters, {}, {}};
  if (is_drawn) {
    require(start.ndim() == 2 && start.shape(0) > 0 && start.shape(1) >= clusters &&
                std::all_of(start.data(), start.data() + start.size(),
                            [](double u) { return u >= 0 && u < 1; }),
            "Each run needs a draw in [0, 1) for each cluster.");
    starts.draws = as_rows(start.data(), start.shape(0), start.shape(1));
  } else {
    starts.positions = centres_for(x, start);
    require(starts.positions.rows % clusters == 0, "Each run needs a center for each cluster.");
  }
  const Progress progress = make_progress(tolerance, most_iterations, on_iteration);
  Doubles centres({clusters, x.cols});
  Labels labels(x.rows);
  cluster::Clustering best{as_rows(centres.mutable_data(), clusters, x.cols),
                           labels.mutable_data()};
  run_released(kLong, [&] {
    cluster::find_clusters(x, metric_of(is_manhattan), starts, is_single, progress, best);
  });
  return py::make_tuple(centres, labels, best.cost, best.iterations, best.occupied,
                        best.has_converged);
}

py::tuple assign_rows(py::handle x_object, py::handle weights, bool is_manhattan,
                      const Doubles& positions, bool is_costed) {
  const SampleArrays x(x_object, weights);
  const ConstMatrix<double> centres = centres_for(x, positions);
  Labels labels(x.rows);
  Label* const out = labels.mutable_data();
  double cost = 0;
  run_released(entries_met(x, centres.rows), [&] {
    cost = cluster::assign_rows(x, metric_of(is_manhattan), centres, out, is_costed);
  });
  return py::make_tuple(labels, cost);
}

py::tuple sum_by_cluster(py::handle x_object, py::handle weights, const Doubles& positions,
                         const Labels& labels) {
  const SampleArrays x(x_object, weights);
  const ConstMatrix<double> centres = centres_for(x, positions);
  require(labels.size() == x.rows && are_labels(labels, centres.rows),
          "Each row needs the number of a cluster.");
  Doubles pulls({centres.rows, x.cols}), masses(centres.rows);
  const Matrix<double> sums = as_rows(pulls.mutable_data(), centres.rows, x.cols);
  double* const totals = masses.mutable_data();
  run_released(entries_met(x, 0),
               [&] { cluster::sum_by_cluster(x, centres, labels.data(), sums, totals); });
  return py::make_tuple(pulls, masses);
}

py::object centre_distances(py::handle x_object, bool is_manhattan, const Doubles& positions,
                            bool is_single) {
  const SampleArrays x(x_object, py::none());
  const ConstMatrix<double> centres = centres_for(x, positions);
  const Output found({}, {x.rows, centres.rows}, is_single ? Dtype::float32 : Dtype::float64);
  run_released(entries_met(x, centres.rows),
               [&] { cluster::find_distances(x, metric_of(is_manhattan), centres, found.first); });
  return found.result();
}

// Copies the starts, which the kernel overwrites.
List<Label> starting_labels(const Labels& starts, Index runs, Index rows, Index clusters) {
  require(clusters > 0 && clusters <= rows && starts.size() == runs * rows &&
              are_labels(starts, clusters),
          "Each run needs a cluster for each row and column.");
  return {starts.data(), starts.data() + starts.size()};
}

py::tuple find_coclusters(py::handle x_object, py::handle transposed_object, bool is_squared,
                          bool has_marginals, Index row_clusters, Index column_clusters,
                          const Labels& row_starts, const Labels& column_starts, double tolerance,
                          Index most_iterations, py::handle on_iteration) {
  const SampleArrays x(x_object, py::none()), transposed(transposed_object, py::none());
  const Index runs = row_starts.size() / x.rows;
  require(x.rows == transposed.cols && x.cols == transposed.rows && runs > 0,
          "The transpose and the starts must fit X.");
  List<Label> rows = starting_labels(row_starts, runs, x.rows, row_clusters),
              columns = starting_labels(column_starts, runs, x.cols, column_clusters);
  Progress progress = make_progress(tolerance, most_iterations, on_iteration);
  Doubles means({row_clusters, column_clusters});
  const Matrix<double> out = as_rows(means.mutable_data(), row_clusters, column_clusters);
  Index best = 0;
  run_released(kLong, [&] {
    best = cluster::find_coclusters(x, transposed, {is_squared, has_marginals}, rows, columns, out,
                                    progress);
  });
  return py::make_tuple(Labels(x.rows, &rows[best * x.rows]),
                        Labels(x.cols, &columns[best * x.cols]), means, describe(progress));
}

}  // namespace

void bind_cluster(py::module_& module) {
  module.def("legacy_draws", legacy_draws).def("find_clusters", find_clusters);
  module.def("assign_rows", assign_rows).def("sum_by_cluster", sum_by_cluster);
  module.def("centre_distances", centre_distances).def("find_coclusters", find_coclusters);
}

}  // namespace gramian::bindings
