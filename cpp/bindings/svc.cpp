#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_svc(py::module_&) {}

}  // namespace gramian::bindings
