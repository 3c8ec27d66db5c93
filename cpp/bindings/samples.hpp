// Training data from Python. Whatever a kernel will index by is checked here, and a bad argument
// raises ValueError before any kernel reads it.
#pragma once

#include "bindings/call.hpp"
#include "data/design.hpp"
#include "learn/loss_spec.hpp"
#include "optimize/progress.hpp"

namespace gramian::bindings {

using Doubles = Contiguous<double>;
using Indices = Contiguous<Index>;
inline constexpr double kLong = 1e9;  // an iterative fit may take long however small its data

void require(bool condition, const char* message);

// X is a 2-D array, or the (data, indices, indptr, columns) of a CSR matrix. Holds what it
// converts.
class SampleArrays : public Samples {
 public:
  SampleArrays(py::handle x, py::handle sample_weights);

  // A finite number for each row.
  const double* targets(const Contiguous<double>& y) const;
  // Integers in [0, limit).
  static std::span<const Index> indices(const Contiguous<Index>& values, Index limit);

 private:
  std::vector<py::object> held_;
};

LossSpec loss_spec(int kind, double epsilon);
// The targets, which with several classes must be their numbers.
const double* class_numbers(const SampleArrays& x, const Doubles& y, Index classes);

// A view of coefficients that a kernel writes to: float64, C order, and a row per intercept.
Coefficients writable_model(py::handle coef, py::handle intercept, Index cols);

// Calls `on_iteration`, unless it is None, with the GIL.
Progress make_progress(double tolerance, Index most_iterations, py::handle on_iteration);
// (outcome, method, history)
py::tuple describe(const Progress& progress);
const char* name_of(Outcome outcome);

Contiguous<double> to_array(Values values);

}  // namespace gramian::bindings
