#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_partition(py::module_&) {}

}  // namespace gramian::bindings
