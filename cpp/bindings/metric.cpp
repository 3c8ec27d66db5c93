#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_metric(py::module_&) {}

}  // namespace gramian::bindings
