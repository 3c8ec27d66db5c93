// Kernels from Python.
#pragma once

#include "bindings/samples.hpp"
#include "similarity/kernel.hpp"

namespace gramian::bindings {

// From the (kind, gamma, coef0, degree) that `Similarity.spec` holds.
Kernel kernel_from(py::handle spec);

}  // namespace gramian::bindings
