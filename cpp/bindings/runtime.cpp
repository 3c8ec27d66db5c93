#include "bindings/call.hpp"
#include "blas/limits.hpp"
#include "core/thread_pool.hpp"

// threadpoolctl finds these by name.
extern "C" {
PYBIND11_EXPORT int gramian_get_num_threads() { return gramian::thread_count(); }
PYBIND11_EXPORT void gramian_set_num_threads(int count) { gramian::set_thread_count(count); }
}

namespace gramian::bindings {

void bind_runtime(py::module_& module) {
  module.attr("compiler") = GRAMIAN_COMPILER;
  module.def("get_num_threads", thread_count).def("set_num_threads", set_thread_count);
  module.def("fma_peak", measure_fma_peak);
  module.def("read_bandwidth", [](const py::array_t<double, py::array::c_style>& data) {
    return measure_read_bandwidth({data.data(), std::size_t(data.size())});
  });
}

}  // namespace gramian::bindings
