#include "bindings/call.hpp"
#include "core/workspace.hpp"

namespace py = pybind11;

namespace gramian::bindings {

// Each is in the file of its name.
using Binder = void(py::module_&);
Binder bind_runtime, bind_square, bind_triangular, bind_orthogonal, bind_spectral, bind_iterative,
    bind_learn, bind_sgd, bind_decomposition, bind_cluster, bind_nmf, bind_sparse_pca, bind_lowrank,
    bind_tables, bind_serving, bind_machines, bind_similarity, bind_svc, bind_embedding,
    bind_partition, bind_walks, bind_metric, bind_programs, bind_minimize, bind_network,
    bind_fitting, bind_c_api;

}  // namespace gramian::bindings

PYBIND11_MODULE(_gramian, module) {
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const gramian::OutOfMemory& failure) {
      const py::str message("Unable to allocate {:,.2f} {} of working memory");
      const auto [unit, name] = failure.bytes >= 0x1p30   ? std::pair(0x1p30, "GiB")
                                : failure.bytes >= 0x1p20 ? std::pair(0x1p20, "MiB")
                                                          : std::pair(0x1p10, "KiB");
      py::set_error(PyExc_MemoryError, message.format(failure.bytes / unit, name));
    } catch (const std::bad_alloc&) {
      py::set_error(PyExc_MemoryError, "Unable to allocate working memory");
    }
  });
  using namespace gramian::bindings;
  for (Binder* const bind :
       {bind_runtime,   bind_square,     bind_triangular, bind_orthogonal,    bind_spectral,
        bind_iterative, bind_learn,      bind_sgd,        bind_decomposition, bind_cluster,
        bind_nmf,       bind_sparse_pca, bind_lowrank,    bind_tables,        bind_serving,
        bind_machines,  bind_similarity, bind_svc,        bind_embedding,     bind_partition,
        bind_walks,     bind_metric,     bind_programs,   bind_minimize,      bind_network,
        bind_fitting,   bind_c_api})
    bind(module);
}
