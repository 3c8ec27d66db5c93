// One call from Python: its arguments, its options, and running a driver on its behalf.
//
// A binding returns None unless its arrays are clean and their shapes agree. Python then converts
// them or says what is wrong.
#pragma once

#include "bindings/arrays.hpp"
#include "core/function_ref.hpp"
#include "drivers/job.hpp"

namespace gramian::bindings {

// Bits of the `options` argument.
enum Option {
  kOwnPrecision = 1,  // compute float32 input in float32, not in float64
  kCheckFinite = 2,   // raise ValueError for NaN or infinity anywhere in the input
  kOverwrite = 4,     // the result may take the place of a lone input in Fortran order
  kTrustA = 8,        // leave A out of that check
};

class Call {
 public:
  // A is a matrix or a stack of them. B, if given, is a right-hand side with as many rows.
  Call(py::handle a_object, int options);
  Call(py::handle a_object, py::handle b_object, int options);

  explicit operator bool() const { return valid_; }
  bool is_square() const { return valid_ && a.first.rows == a.first.cols; }

  Output output(std::initializer_list<Index> core) const { return {batch_, core, dtype_}; }
  Output output(std::initializer_list<Index> core, Dtype dtype) const {
    return {batch_, core, dtype};
  }
  Output like_a() const;
  Output like_b(Index rows) const;
  // A third argument, of one axis per matrix. It must be added before any output is made.
  bool add_column(py::handle object, Index rows, Input& column);

  // If the driver has findings, calls on_trouble(batch shape, [(matrix, kind, value), ...]).
  void run(FunctionRef<void(drivers::Job&)> driver, py::handle on_trouble = {}) const;

  Input a, b;

 private:
  void spread();

  Operand a_operand_, b_operand_;
  Batch batch_;
  int options_;
  bool valid_;
  Dtype dtype_ = Dtype::float64;  // of the results: float32 only if A and B both are
};

// Runs `work` without the GIL. Unlike pybind11's guards, this and `call_python` are safe in a
// daemon thread while the interpreter exits.
void run_without_gil(FunctionRef<void()> work);

// From inside a kernel, runs `call` with the GIL. It returns false if it has set a Python error,
// which is then thrown. It must hold no Python object in a destructor's care.
void call_python(FunctionRef<bool()> call);

// Runs `work`, without the GIL and open to Ctrl-C unless it touches few entries.
void run_released(double entries, FunctionRef<void()> work);

}  // namespace gramian::bindings
