#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_serving(py::module_&) {}

}  // namespace gramian::bindings
