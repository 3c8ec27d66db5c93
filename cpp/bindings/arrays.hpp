// NumPy arrays as stacks of matrices. A small call has under a microsecond to spend here, so these
// read the array's own fields and allocate nothing but the results.
#pragma once

#include <pybind11/numpy.h>

#include <optional>

#include "core/any_matrix.hpp"

namespace gramian::bindings {

namespace py = pybind11;

inline constexpr int kMostAxes = 64;  // NumPy's own limit

// An argument that is converted if need be.
template <class T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>;

// An argument that kernels can read as it lies: a plain, aligned ndarray of a type that they know.
// Its last `core` axes are a matrix (2), a column (1) or a number (0).
class Operand {
 public:
  // Anything else gives an Operand that is false.
  Operand(py::handle object, int core);
  Operand() = default;

  explicit operator bool() const { return array_ != nullptr; }
  const AnyMatrix& matrix() const { return matrix_; }
  int core() const { return core_; }
  bool is_writeable() const;
  // Whether this is a lone matrix in Fortran order that may be written without harming `other`.
  bool can_be_reused(const Operand& other) const;
  py::handle object() const;
  std::span<const py::ssize_t> batch_shape() const;
  std::span<const py::ssize_t> batch_strides() const;

 private:
  const py::detail::PyArray_Proxy* array_ = nullptr;
  int core_ = 0;
  AnyMatrix matrix_;
};

// A right-hand side: one axis makes it a column, as in NumPy.
Operand right_hand_side(py::handle object);

// The leading axes that all the arguments of a call broadcast to.
class Batch {
 public:
  // False if the shapes do not broadcast.
  bool include(const Operand& other);
  std::span<const py::ssize_t> shape() const {
    return {shape_ + kMostAxes - ndim_, std::size_t(ndim_)};
  }

 private:
  py::ssize_t shape_[kMostAxes];  // right-aligned, as broadcasting is
  int ndim_ = 0;
};

// An operand as a stack over the whole batch, with its axes merged where strides allow.
class Input : public Stack {
 public:
  Input() {}  // not defaulted, which would zero the storage
  Input(const Input&) = delete;

  void spread(const Operand& operand, const Batch& batch);

 private:
  Axis storage_[kMostAxes];
};

// A new array in C order: the batch's axes, then `core`.
class Output : public Stack {
 public:
  Output(const Batch& batch, std::initializer_list<Index> core, Dtype dtype);
  // Or an input, to be overwritten.
  explicit Output(const Operand& reused);
  Output(const Output&) = delete;

  // The array, or a NumPy scalar if it has no axes.
  py::object result() const;

 private:
  py::object array_;
  Axis axis_;
};

}  // namespace gramian::bindings

// pybind11's own caster hides why a conversion failed, even MemoryError, behind a TypeError.
template <class T>
struct pybind11::detail::pyobject_caster<gramian::bindings::Contiguous<T>> {
  using Array = gramian::bindings::Contiguous<T>;
  PYBIND11_TYPE_CASTER(Array, handle_type_name<Array>::name);

  bool load(handle source, bool) {
    value = Array(reinterpret_borrow<object>(source));
    return true;
  }
  static handle cast(const handle& source, return_value_policy, handle) { return source.inc_ref(); }
};
