#include "bindings/call.hpp"
#include "core/workspace.hpp"

namespace py = pybind11;

PYBIND11_MODULE(_gramian, module) {
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const gramian::OutOfMemory& failure) {
      const py::str message("Unable to allocate {:,.2f} GiB of working memory");
      py::set_error(PyExc_MemoryError, message.format(failure.bytes / 0x1p30));
    }
  });
  gramian::bindings::bind_runtime(module);
  gramian::bindings::bind_square(module);
  gramian::bindings::bind_triangular(module);
  gramian::bindings::bind_orthogonal(module);
  gramian::bindings::bind_learn(module);
  gramian::bindings::bind_sgd(module);
  gramian::bindings::bind_c_api(module);
}
