#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_cluster(py::module_&) {}

}  // namespace gramian::bindings
