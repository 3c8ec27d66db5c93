#include "bindings/samples.hpp"

namespace gramian::bindings {

void bind_sparse_pca(py::module_&) {}

}  // namespace gramian::bindings
