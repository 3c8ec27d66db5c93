#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_lowrank(py::module_&) {}

}  // namespace gramian::bindings
