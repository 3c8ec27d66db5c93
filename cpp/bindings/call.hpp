// Running a driver on Python's behalf.
#pragma once

#include "bindings/arrays.hpp"
#include "core/function_ref.hpp"
#include "drivers/job.hpp"

namespace gramian::bindings {

// float32 if every operand holds it, and float64 otherwise.
template <class... Operands>
Dtype result_dtype(const Operands&... operands) {
  return (operands.matrix().template holds<float>() && ...) ? Dtype::float32 : Dtype::float64;
}

// Runs `work`, without the GIL and open to Ctrl-C unless it touches few entries.
void run_released(double entries, FunctionRef<void()> work);

// Runs a driver over the stack `a` and `extra` more columns. If it has findings, calls
// on_trouble(batch shape, [(matrix, kind, value), ...]), which may raise or warn.
void run(const Batch& batch, const Stack& a, Index extra, Dtype precision, py::handle on_trouble,
         FunctionRef<void(drivers::Job&)> driver);

void bind_runtime(py::module_& module);
void bind_square(py::module_& module);
void bind_orthogonal(py::module_& module);

}  // namespace gramian::bindings
