#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_programs(py::module_&) {}

}  // namespace gramian::bindings
