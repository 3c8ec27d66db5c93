// Operators from Python, and the iterations on them. Whatever a kernel indexes by is checked here.
#include <cstring>

#include "bindings/samples.hpp"
#include "iterative/systems.hpp"
#include "iterative/truncated.hpp"

namespace gramian::bindings {
namespace {

// Calls function(a copy of the numbers as a bytearray, first, second). If `result` is not empty, it
// gets the bytes of what that returns.
void call_with_numbers(py::handle function, Values numbers, Index first, bool second,
                       std::span<double> result) {
  call_python([&] {
    PyObject* const bytes = PyByteArray_FromStringAndSize(
        reinterpret_cast<const char*>(numbers.data()), py::ssize_t(numbers.size_bytes()));
    if (!bytes) return false;
    PyObject* const returned = PyObject_CallFunction(function.ptr(), "OLi", bytes,
                                                     static_cast<long long>(first), int(second));
    Py_DECREF(bytes);
    if (!returned) return false;
    Py_buffer view;
    if (!result.empty() && PyObject_GetBuffer(returned, &view, PyBUF_C_CONTIGUOUS) == 0) {
      if (std::size_t(view.len) == result.size_bytes()) {
        std::memcpy(result.data(), view.buf, result.size_bytes());
      } else {
        PyErr_SetString(PyExc_ValueError, "The operator returned a product of the wrong size.");
      }
      PyBuffer_Release(&view);
    }
    Py_DECREF(returned);
    return !PyErr_Occurred();
  });
}

class PythonOperator final : public LinearOperator {
 public:
  PythonOperator(py::handle product, Index height, Index width)
      : LinearOperator(height, width, std::numeric_limits<double>::infinity()), product_(product) {}

  void apply(Transpose t, const double* x, double* y) override {
    call_with_numbers(product_, Values(x, width(t)), 0, t == Transpose::yes,
                      std::span(y, height(t)));
  }

  void apply_block(Transpose t, ConstMatrix<double> x, Matrix<double> y) override {
    Vector from(x.size()), to(y.size());
    for (Index i = 0; i < x.rows; ++i) std::copy_n(x.at(i, 0), x.cols, &from[i * x.cols]);
    call_with_numbers(product_, from, x.cols, t == Transpose::yes, to);
    for (Index i = 0; i < y.rows; ++i) std::copy_n(&to[i * y.cols], y.cols, y.at(i, 0));
  }

 private:
  py::handle product_;
};

AnyMatrix plain_vector(py::handle object) {
  const Operand v(object, 1);
  require(v && v.batch_shape().empty() && (v.matrix().rows < 2 || v.matrix().row_stride == 1),
          "Expected a plain, contiguous vector.");
  return v.matrix();
}

bool is_real(const AnyMatrix& a) { return a.holds<double>() || a.holds<float>(); }

// Null for None.
double* numbers(py::handle object, Index size) {
  if (object.is_none()) return nullptr;
  const AnyMatrix v = plain_vector(object);
  require(v.holds<double>() && v.rows == size, "A vector does not fit the operator.");
  return v.as<double>().data;
}

// From (rows, cols, source, means), as the type stubs describe it. The tuple must outlive the
// result.
std::unique_ptr<LinearOperator> make_operator(const py::tuple& spec) {
  const Index rows = spec[0].cast<Index>(), cols = spec[1].cast<Index>();
  const py::object source = spec[2];
  require(rows > 0 && cols > 0, "The matrix must have at least one row and one column.");
  const double* const means = numbers(spec[3], cols);
  if (PyCallable_Check(source.ptr()) && !means)
    return std::make_unique<PythonOperator>(source, rows, cols);
  if (PyTuple_Check(source.ptr())) {
    const auto parts = py::reinterpret_borrow<py::tuple>(source);
    const AnyMatrix values = plain_vector(parts[0]), at = plain_vector(parts[1]),
                    starts = plain_vector(parts[2]);
    const bool by_columns = parts[3].cast<bool>();
    require(is_real(values) && !is_real(at) && at.dtype == starts.dtype && values.rows == at.rows &&
                starts.rows - 1 == (by_columns ? cols : rows),
            "The sparse structure is malformed: data, indices and indptr do not fit together.");
    return sparse_operator({rows, cols, values.rows, by_columns, values.dtype, at.dtype,
                            values.data, at.data, starts.data},
                           means);
  }
  const Operand dense(source, 2);
  AnyMatrix a = dense.matrix();
  if (cols == 1) a.col_stride = 1;
  if (rows == 1) a.row_stride = 1;
  require(dense && dense.batch_shape().empty() && is_real(a) && a.rows == rows && a.cols == cols &&
              (a.row_stride == 1 || a.col_stride == 1),
          "Expected a matrix of floats with contiguous rows or columns.");
  return dense_operator(a, means);
}

Doubles filled(Index size, const double* from) {
  Doubles array(size);
  from ? std::copy_n(from, size, array.mutable_data())
       : std::fill_n(array.mutable_data(), size, 0.0);
  return array;
}

Matrix<double> view(Doubles& a) { return as_rows(a.mutable_data(), a.shape(0), a.shape(1)); }

// Returns false if the work met NaN or infinity.
bool run_finite(FunctionRef<void()> work) {
  try {
    return run_released(kLong, work), true;
  } catch (NotFinite) {
    return false;
  }
}

py::tuple cg(const py::tuple& spec, py::handle preconditioner, py::handle b, py::handle start,
             double relative, double absolute, Index most_steps, py::handle callback) {
  const auto a = make_operator(spec);
  const auto inverse =
      preconditioner.is_none() ? nullptr : make_operator(preconditioner.cast<py::tuple>());
  const Index n = a->rows;
  const double* const target = numbers(b, n);
  require(target && a->cols == n && (!inverse || (inverse->rows == n && inverse->cols == n)),
          "A and M must be square and fit b.");
  Doubles result = filled(n, numbers(start, n));
  double* const x = result.mutable_data();
  const auto report = [&] { call_with_numbers(callback, Values(x, n), 0, false, {}); };
  const FunctionRef<void()> after_step(report);
  const CgSettings settings{relative, absolute, most_steps,
                            callback.is_none() ? nullptr : &after_step};
  bool has_converged = false;
  Index steps = 0;
  run_released(kLong,
               [&] { has_converged = solve_by_cg(*a, inverse.get(), target, settings, x, steps); });
  return py::make_tuple(result, has_converged, steps);
}

py::tuple least_squares(const py::tuple& spec, py::handle b, py::handle start, double damp,
                        double a_tolerance, double b_tolerance, double condition_limit,
                        Index most_steps, bool with_variances) {
  const auto a = make_operator(spec);
  const double* const target = numbers(b, a->rows);
  require(target, "b is missing.");
  Doubles result = filled(a->cols, numbers(start, a->cols)), variances = filled(a->cols, nullptr);
  double *const x = result.mutable_data(), *const spread =
                                               with_variances ? variances.mutable_data() : nullptr;
  LsqrReport r;
  run_released(kLong, [&] {
    r = solve_by_lsqr(*a, target, {damp, a_tolerance, b_tolerance, condition_limit, most_steps}, x,
                      spread);
  });
  return py::make_tuple(result, r.reason, r.steps, r.residual, r.damped_residual, r.size,
                        r.condition, r.gradient, r.length, variances);
}

// From (which, basis size, most restarts, tolerance, start, seed, keeps small values).
EigenSettings eigen_settings(const py::tuple& given, Index k, Index n) {
  const int which = given[0].cast<int>();
  const EigenSettings settings{Which(which),           given[1].cast<Index>(),
                               given[2].cast<Index>(), given[3].cast<double>(),
                               numbers(given[4], n),   given[5].cast<std::uint64_t>(),
                               given[6].cast<bool>()};
  require(which >= 0 && which <= int(Which::both_ends) && k > 0 && k <= n &&
              (settings.basis_size == 0 || settings.basis_size > k),
          "The settings do not fit the operator.");
  return settings;
}

py::object eigenpairs(const py::tuple& spec, Index k, const py::tuple& given,
                      std::optional<double> power_shift, double blur) {
  const auto a = make_operator(spec);
  require(a->rows == a->cols, "A must be square.");
  const EigenSettings settings = eigen_settings(given, k, a->rows);
  Doubles values(k), vectors({a->rows, k});
  const std::span<double> w(values.mutable_data(), k);
  const Matrix<double> v = view(vectors);
  Found found{};
  const auto work = [&] {
    found = power_shift ? power_iteration(*a, *power_shift, blur, settings, w, v)
                        : truncated_eigh(*a, settings, w, v);
  };
  if (!run_finite(work)) return py::none();
  return py::make_tuple(values, vectors, found.count, found.is_complete);
}

// With a positive `width` the method is randomized, and its power steps replace the restarts.
py::object singular_triplets(const py::tuple& spec, Index k, const py::tuple& given, Index width) {
  const auto a = make_operator(spec);
  const Index n = std::min(a->rows, a->cols);
  const EigenSettings settings = eigen_settings(given, k, n);
  require(width == 0 || (width >= k && width <= n && settings.most_restarts >= 0),
          "The settings do not fit the operator.");
  Doubles left({a->rows, k}), values(k), right({a->cols, k});
  const Matrix<double> u = view(left), v = view(right);
  double* const s = values.mutable_data();
  Found found{k, true};
  const auto work = [&] {
    if (width) return randomized_svd(*a, width, settings.most_restarts, settings.seed, u, s, v);
    found = truncated_svd(*a, settings, u, s, v);
  };
  if (!run_finite(work)) return py::none();
  return py::make_tuple(left, values, right, found.count, found.is_complete);
}

}  // namespace

void bind_iterative(py::module_& module) {
  module.def("cg", cg);
  module.def("lsqr", least_squares);
  module.def("eigenpairs", eigenpairs, py::arg("a"), py::arg("k"), py::arg("settings"),
             py::arg("power_shift"), py::arg("blur") = 0.0);
  module.def("singular_triplets", singular_triplets);
}

}  // namespace gramian::bindings
