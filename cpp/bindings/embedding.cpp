// Neighbours, embeddings and kernel k-means.
#include "bindings/graph.hpp"
#include "bindings/similarity.hpp"
#include "embedding/affinity.hpp"
#include "embedding/kernel_kmeans.hpp"
#include "embedding/neighbours.hpp"
#include "embedding/triangle.hpp"
#include "iterative/truncated.hpp"
#include "similarity/columns.hpp"

namespace gramian::bindings {
namespace {

ConstMatrix<double> square(const Doubles& a) {
  require(a.ndim() == 2 && a.shape(0) == a.shape(1) && a.size() > 0, "Expected a square matrix.");
  return as_rows(a.data(), a.shape(0), a.shape(1));
}

template <class T>
Matrix<T> view(Contiguous<T>& a) {
  return as_rows(a.mutable_data(), a.shape(0), a.shape(1));
}

py::tuple nearest(bool is_manhattan, py::handle x_object, py::handle y_object, Index count) {
  const bool is_same = y_object.is_none();
  const SampleArrays x(x_object, py::none()), y(is_same ? x_object : y_object, py::none());
  require(x.cols == y.cols, "X and Y must have the same number of columns.");
  require(count > 0 && count <= y.rows - is_same && y.rows <= INT32_MAX,
          "The number of neighbors does not fit the number of samples.");
  Nodes rows({x.rows, count});
  Doubles distances({x.rows, count});
  const auto found = view(rows);
  const auto lengths = view(distances);
  const KernelKind kind = is_manhattan ? KernelKind::manhattan : KernelKind::euclidean;
  run_released(kLong, [&] { nearest_rows(kind, x, y, is_same, found, lengths); });
  return py::make_tuple(rows, distances);
}

py::object kernel_triangle(py::handle spec, py::handle x_object) {
  const Kernel kernel = kernel_from(spec);
  const SampleArrays x(x_object, py::none());
  const Output out({}, {x.rows, x.rows}, Dtype::float64);
  run_released(kLong, [&] { KernelColumns(kernel, x).fill_symmetric(x, out.first, Part::lower); });
  return out.result();
}

Doubles triangle_product(const Doubles& matrix, const Doubles& x) {
  const ConstMatrix<double> a = square(matrix);
  require(x.size() == a.rows, "The vector does not fit the matrix.");
  Doubles y(a.rows);
  double* const out = y.mutable_data();
  run_released(double(a.size()),
               [&] { TriangleOperator(a, false).apply(Transpose::no, x.data(), out); });
  return y;
}

void centre(Doubles matrix, const Doubles& means) {
  require(means.size() == square(matrix).rows, "The means do not fit the matrix.");
  const auto a = view(matrix);
  run_released(double(a.size()), [&] { centre_triangle(a, means.data()); });
}

py::object triangle_pairs(const Doubles& matrix, bool is_centred, Index count, double tolerance,
                          Index most_restarts) {
  const ConstMatrix<double> a = square(matrix);
  require(count > 0 && count < a.rows, "The number of eigenpairs does not fit the matrix.");
  Doubles values(count), vectors({a.rows, count});
  const std::span<double> w(values.mutable_data(), count);
  const auto v = view(vectors);
  Found found{};
  try {
    run_released(kLong, [&] {
      TriangleOperator triangle(a, is_centred);
      found = truncated_eigh(triangle, {Which::largest, 0, most_restarts, tolerance}, w, v);
    });
  } catch (NotFinite) {
    return py::none();
  }
  return found.is_complete ? py::object(py::make_tuple(values, vectors)) : py::none();
}

py::tuple normalize_dense(const Doubles& matrix) {
  const ConstMatrix<double> a = square(matrix);
  Doubles normalized({a.rows, a.rows}), degrees(a.rows);
  const auto out = view(normalized);
  double* const sums = degrees.mutable_data();
  Index entries = 0;
  run_released(double(a.size()), [&] { entries = normalize_affinity(a, out, sums); });
  return py::make_tuple(normalized, degrees, entries);
}

Nodes dense_components(const Doubles& matrix, const Doubles& degrees, std::optional<double> share) {
  const ConstMatrix<double> a = square(matrix);
  require(degrees.size() == a.rows, "The degrees do not fit the matrix.");
  Nodes labels(a.rows);
  graph::Node* const out = labels.mutable_data();
  run_released(double(a.size()),
               [&] { label_components(a, degrees.data(), share.value_or(kNegligibleEdge), out); });
  return labels;
}

py::tuple normalize_sparse(const py::tuple& parts) {
  const GraphArrays a(parts);
  Doubles normalized(a.entries()), degrees(a.size);
  double *const out = normalized.mutable_data(), *const sums = degrees.mutable_data();
  run_released(a.work(), [&] { normalize_affinity(a, out, sums); });
  return py::make_tuple(normalized, degrees);
}

py::tuple graph_extent(const py::tuple& parts) {
  const GraphArrays a(parts);
  Extent extent{};
  run_released(a.work(), [&] { extent = extent_of(a); });
  return py::make_tuple(extent.depth, extent.width);
}

Doubles extended_paths(const Doubles& lengths, const Nodes& targets, const Nodes& starts,
                       const Doubles& paths) {
  const graph::Adjacency steps{starts.size() - 1, starts.data(), targets.data(), lengths.data()};
  const auto is_row = [&](graph::Node k) { return k >= 0 && k < paths.shape(0); };
  require(paths.ndim() == 2 && steps.size >= 0 && steps.starts[0] == 0 &&
              std::is_sorted(steps.starts, steps.starts + starts.size()) &&
              steps.entries() <= std::min(lengths.size(), targets.size()) &&
              std::all_of(steps.targets, steps.targets + steps.entries(), is_row),
          "The neighbors do not fit the matrix of distances.");
  const auto onward = as_rows(paths.data(), paths.shape(0), paths.shape(1));
  Doubles result({steps.size, onward.cols});
  const auto out = view(result);
  run_released(double(out.size()), [&] { extend_paths(steps, onward, out); });
  return result;
}

py::tuple cluster_kernel(const Doubles& matrix, const Doubles& weights, Index clusters,
                         const Doubles& draws, const Indices& start, Index most_sweeps) {
  const ConstMatrix<double> k = square(matrix);
  require(weights.size() == k.rows && clusters > 0 && clusters <= k.rows && draws.ndim() == 2 &&
              draws.shape(0) > 0 && draws.shape(1) >= clusters &&
              (start.size() == 0 || start.size() == k.rows),
          "The settings do not fit the kernel matrix.");
  const auto labels = SampleArrays::indices(start, clusters);
  const auto uniform = as_rows(draws.data(), draws.shape(0), draws.shape(1));
  KernelClustering found;
  run_released(kLong, [&] {
    found = kernel_kmeans(k, weights.data(), clusters, uniform, labels, most_sweeps);
  });
  return py::make_tuple(Nodes(k.rows, found.labels.data()), found.sweeps, found.has_converged);
}

}  // namespace

void bind_embedding(py::module_& module) {
  module.def("nearest_rows", nearest).def("extend_paths", extended_paths);
  module.def("kernel_triangle", kernel_triangle).def("triangle_product", triangle_product);
  module.def("triangle_pairs", triangle_pairs).def("graph_extent", graph_extent);
  module.def("normalize_dense", normalize_dense).def("normalize_sparse", normalize_sparse);
  module.def("centre_triangle", centre, py::arg("a").noconvert(), py::arg("means"));
  module.def("dense_components", dense_components).def("kernel_kmeans", cluster_kernel);
}

}  // namespace gramian::bindings
