#include "bindings/call.hpp"
#include "core/workspace.hpp"

namespace py = pybind11;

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
  gramian::bindings::bind_runtime(module);
  gramian::bindings::bind_square(module);
  gramian::bindings::bind_triangular(module);
  gramian::bindings::bind_orthogonal(module);
  gramian::bindings::bind_spectral(module);
  gramian::bindings::bind_iterative(module);
  gramian::bindings::bind_learn(module);
  gramian::bindings::bind_sgd(module);
  gramian::bindings::bind_decomposition(module);
  gramian::bindings::bind_c_api(module);
}
