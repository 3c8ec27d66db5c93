#include "lowrank/sparse_pca.hpp"

#include "bindings/samples.hpp"

namespace gramian::bindings {
namespace {

// Returns better atoms and loadings, each with a row per component, and how the fit went.
py::tuple fit_components(const Doubles& z, double alpha, const Doubles& first_atoms,
                         const Doubles& first_loadings, double tolerance, Index most_iterations,
                         py::handle on_iteration) {
  require(z.ndim() == 2 && first_atoms.ndim() == 2 && first_loadings.ndim() == 2,
          "The data and its factors must be matrices.");
  const Index rows = z.shape(0), cols = z.shape(1), count = first_atoms.shape(0);
  require(z.size() > 0 && count > 0 && first_atoms.shape(1) == rows &&
              first_loadings.shape(0) == count && first_loadings.shape(1) == cols,
          "The factors do not fit the data.");
  Doubles atoms({count, rows}, first_atoms.data()), loadings({count, cols}, first_loadings.data());
  const Matrix<double> u = as_rows(atoms.mutable_data(), count, rows),
                       v = as_rows(loadings.mutable_data(), count, cols);
  Progress progress = make_progress(tolerance, most_iterations, on_iteration);
  run_released(kLong,
               [&] { fit_sparse_pca(as_rows(z.data(), rows, cols), alpha, u, v, progress); });
  return py::make_tuple(atoms, loadings, describe(progress));
}

}  // namespace

void bind_sparse_pca(py::module_& module) { module.def("fit_sparse_pca", fit_components); }

}  // namespace gramian::bindings
