#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_nmf(py::module_&) {}

}  // namespace gramian::bindings
