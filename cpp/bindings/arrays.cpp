#include "bindings/arrays.hpp"

#include <bit>
#include <functional>

namespace gramian::bindings {
namespace {

using Api = py::detail::npy_api;

// In the order of Dtype.
constexpr int kTypeNumbers[] = {Api::NPY_FLOAT_, Api::NPY_DOUBLE_, Api::NPY_INT32_,
                                Api::NPY_INT64_};

std::optional<Dtype> known_dtype(PyObject* descriptor) {
  const auto* fields = py::detail::array_descriptor_proxy(descriptor);
  if (fields->byteorder == (std::endian::native == std::endian::little ? '>' : '<')) return {};
  const int* found = std::find(std::begin(kTypeNumbers), std::end(kTypeNumbers), fields->type_num);
  if (found == std::end(kTypeNumbers)) return {};
  return Dtype(found - kTypeNumbers);
}

}  // namespace

Operand::Operand(py::handle object, int core) : core_(core) {
  if (Py_TYPE(object.ptr()) != Api::get().PyArray_Type_) return;
  const auto* array = py::detail::array_proxy(object.ptr());
  const std::optional<Dtype> dtype = known_dtype(array->descr);
  if (!dtype || array->nd < core || !(array->flags & Api::NPY_ARRAY_ALIGNED_)) return;

  const int first = array->nd - core, shift = item_size(*dtype) == 4 ? 2 : 3;
  const auto size = [&](int axis) { return axis < core ? array->dimensions[first + axis] : 1; };
  const auto stride = [&](int axis) {
    return axis < core ? array->strides[first + axis] >> shift : 1;
  };
  matrix_ = {array->data, *dtype, size(0), size(1), stride(0), stride(1)};
  array_ = array;
}

std::span<const py::ssize_t> Operand::batch_shape() const {
  return {array_->dimensions, std::size_t(array_->nd - core_)};
}

std::span<const py::ssize_t> Operand::batch_strides() const {
  return {array_->strides, std::size_t(array_->nd - core_)};
}

bool Operand::is_writeable() const { return array_->flags & Api::NPY_ARRAY_WRITEABLE_; }

bool Operand::can_be_reused(const Operand& other) const {
  if (array_->nd != core_ || !is_writeable() || !(array_->flags & Api::NPY_ARRAY_F_CONTIGUOUS_))
    return false;
  if (!other) return true;
  const auto extent = [](const AnyMatrix& m) {
    const Index down = (m.rows - 1) * m.row_stride, across = (m.cols - 1) * m.col_stride;
    return std::pair(m.shifted(std::min<Index>(down, 0) + std::min<Index>(across, 0)).data,
                     m.shifted(std::max<Index>(down, 0) + std::max<Index>(across, 0) + 1).data);
  };
  const auto [begin, end] = extent(matrix_);
  const auto [other_begin, other_end] = extent(other.matrix_);
  return std::less_equal{}(end, other_begin) || std::less_equal{}(other_end, begin);
}

py::handle Operand::object() const {
  return reinterpret_cast<PyObject*>(const_cast<py::detail::PyArray_Proxy*>(array_));
}

Operand right_hand_side(py::handle object) {
  const Operand matrix(object, 2);
  return matrix ? matrix : Operand(object, 1);
}

bool Batch::include(const Operand& other) {
  const std::span<const py::ssize_t> sizes = other.batch_shape();
  for (; ndim_ < std::ssize(sizes); ++ndim_) shape_[kMostAxes - 1 - ndim_] = 1;
  py::ssize_t* own = shape_ + kMostAxes - sizes.size();
  for (const py::ssize_t size : sizes) {
    if (*own == 1) *own = size;
    if (size != *own++ && size != 1) return false;
  }
  return true;
}

void Input::spread(const Operand& operand, const Batch& batch) {
  first = operand.matrix();
  const auto sizes = batch.shape(), own_sizes = operand.batch_shape();
  std::size_t count = 0;
  for (Index k = 0, own = std::ssize(own_sizes) - std::ssize(sizes); k < std::ssize(sizes);
       ++k, ++own) {
    if (sizes[k] == 1) continue;
    const bool repeated = own < 0 || own_sizes[own] == 1;
    const Axis axis{sizes[k], repeated ? 0 : operand.batch_strides()[own] / item_size(first.dtype)};
    if (count > 0 && storage_[count - 1].stride == axis.size * axis.stride) {
      storage_[count - 1] = {storage_[count - 1].size * axis.size, axis.stride};
    } else {
      storage_[count++] = axis;
    }
  }
  axes = {storage_, count};
}

Output::Output(const Batch& batch, std::initializer_list<Index> core, Dtype dtype) {
  Py_intptr_t shape[kMostAxes + 2];
  Py_intptr_t* end = std::copy(batch.shape().begin(), batch.shape().end(), shape);
  Index count = 1;
  for (const py::ssize_t size : batch.shape()) count *= size;
  end = std::copy(core.begin(), core.end(), end);

  const Api& api = Api::get();
  array_ = py::reinterpret_steal<py::object>(api.PyArray_NewFromDescr_(
      api.PyArray_Type_, api.PyArray_DescrFromType_(kTypeNumbers[int(dtype)]), int(end - shape),
      shape, nullptr, nullptr, 0, nullptr));
  if (!array_) throw py::error_already_set();

  const Index rows = core.size() > 0 ? core.begin()[0] : 1,
              cols = core.size() > 1 ? core.begin()[1] : 1;
  first = {py::detail::array_proxy(array_.ptr())->data, dtype, rows, cols, cols, 1};
  axis_ = {count, rows * cols};
  axes = {&axis_, 1};
}

Output::Output(const Operand& reused)
    : Stack{reused.matrix(), {}}, array_(py::reinterpret_borrow<py::object>(reused.object())) {}

py::object Output::result() const {
  const auto* array = py::detail::array_proxy(array_.ptr());
  if (array->nd > 0) return array_;
  return py::reinterpret_steal<py::object>(
      Api::get().PyArray_Scalar_(array->data, array->descr, nullptr));
}

}  // namespace gramian::bindings
