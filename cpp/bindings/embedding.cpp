#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_embedding(py::module_&) {}

}  // namespace gramian::bindings
