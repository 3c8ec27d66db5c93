#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_minimize(py::module_&) {}

}  // namespace gramian::bindings
