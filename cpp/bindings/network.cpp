#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_network(py::module_&) {}

}  // namespace gramian::bindings
