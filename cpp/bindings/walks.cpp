#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_walks(py::module_&) {}

}  // namespace gramian::bindings
