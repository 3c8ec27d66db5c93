#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_tables(py::module_&) {}

}  // namespace gramian::bindings
