#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_similarity(py::module_&) {}

}  // namespace gramian::bindings
