#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_machines(py::module_&) {}

}  // namespace gramian::bindings
