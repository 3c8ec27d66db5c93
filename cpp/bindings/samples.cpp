#include "bindings/samples.hpp"

#include "blas/copy.hpp"

namespace gramian::bindings {
namespace {

// Rising columns within the matrix, in rows that follow each other.
bool is_canonical(const Samples& x, Index entries) {
  if (x.starts[0] != 0 || x.starts[x.rows] > entries ||
      !std::is_sorted(x.starts, x.starts + x.rows + 1))
    return false;
  // Without a branch per row: every fall in the whole sequence must be at the start of a row.
  Index falls = 0;
  std::uint32_t largest = 0;
  for (Index e = 0; e < x.entries(); ++e) largest = std::max(largest, std::uint32_t(x.columns[e]));
  for (Index e = 1; e < x.entries(); ++e) falls += x.columns[e] <= x.columns[e - 1];
  for (Index i = 0; i < x.rows; ++i) {
    const Index e = x.starts[i];
    falls -= e > 0 && e < x.starts[i + 1] && x.columns[e] <= x.columns[e - 1];
  }
  return falls == 0 && (x.entries() == 0 || largest < x.cols);
}

// A plain cast would wrap a huge index into a valid column.
Contiguous<std::int32_t> column_numbers(const py::array& given) {
  if (py::isinstance<Contiguous<std::int32_t>>(given)) return given;
  const Indices wide(given);
  Contiguous<std::int32_t> narrow(wide.size());
  std::transform(wide.data(), wide.data() + wide.size(), narrow.mutable_data(),
                 [](Index j) { return std::int32_t(std::uint64_t(j) <= INT32_MAX ? j : -1); });
  return narrow;
}

bool is_integer_vector(const py::array& a) {
  return a.ndim() == 1 && (a.dtype().kind() == 'i' || a.dtype().kind() == 'u');
}

}  // namespace

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

SampleArrays::SampleArrays(py::handle x, py::handle sample_weights) {
  const auto hold = [&]<class T>(const Contiguous<T>& array) {
    return held_.push_back(array), std::span(array.data(), array.size());
  };
  if (PyTuple_Check(x.ptr())) {
    const auto parts = py::reinterpret_borrow<py::tuple>(x);
    require(py::array(parts[0]).ndim() == 1 && is_integer_vector(parts[1]) &&
                is_integer_vector(parts[2]),
            "The sparse structure of X is malformed: data, indices and indptr must be vectors, "
            "the last two of integers.");
    const auto data = hold(Contiguous<double>(parts[0]));
    const auto at = hold(column_numbers(parts[1]));
    const auto bounds = hold(Contiguous<Index>(parts[2]));
    rows = std::ssize(bounds) - 1, cols = parts[3].cast<Index>();
    starts = bounds.data(), columns = at.data(), values = data.data();
    require(rows >= 0 && std::max(rows, cols) <= INT32_MAX,
            "A sparse X may have up to 2³¹ - 1 rows and columns.");
    require(is_canonical(*this, std::min(std::ssize(data), std::ssize(at))),
            "The sparse structure of X is malformed: an index is out of range or out of order, or "
            "indptr falls. After reordering indices in place, set X.has_canonical_format = False.");
  } else {
    const Operand operand(x, 2);
    require(operand && operand.batch_shape().empty(), "X must be a plain, aligned 2-D array.");
    held_.push_back(py::reinterpret_borrow<py::object>(x));
    dense = operand.matrix(), rows = dense.rows, cols = dense.cols;
  }
  require(rows > 0 && cols > 0, "X must have at least one row and one column.");
  if (sample_weights.is_none()) return;
  const auto given = hold(Contiguous<double>(py::reinterpret_borrow<py::object>(sample_weights)));
  require(std::ssize(given) == rows, "sample_weight must have an entry for each row of X.");
  require(std::all_of(given.begin(), given.end(),
                      [](double w) { return w >= 0 && w <= kLargest<double>; }),
          "Negative values, NaN and infinity are not allowed in sample_weight.");
  weights = given.data();
}

const double* SampleArrays::targets(const Contiguous<double>& y) const {
  require(y.ndim() >= 1 && y.shape(0) == rows && y.size() >= rows,
          "y must have an entry for each row of X.");
  require(is_finite(as_rows(y.data(), 1, y.size())), "Input y contains NaN or infinity.");
  return y.data();
}

std::span<const Index> SampleArrays::indices(const Contiguous<Index>& values, Index limit) {
  const std::span<const Index> all(values.data(), values.size());
  require(std::all_of(all.begin(), all.end(), [&](Index i) { return i >= 0 && i < limit; }),
          "An index is out of range.");
  return all;
}

LossSpec loss_spec(int kind, double epsilon) {
  require(kind >= 0 && kind <= int(LossKind::logistic), "Unknown loss.");
  return {LossKind(kind), epsilon};
}

const double* class_numbers(const SampleArrays& x, const Doubles& y, Index classes) {
  const double* const labels = x.targets(y);
  require(classes == 1 || std::all_of(labels, labels + x.rows,
                                      [&](double c) { return c >= 0 && c < double(classes); }),
          "A class number is out of range.");
  return labels;
}

Coefficients writable_model(py::handle coef_object, py::handle intercept_object, Index cols) {
  const Operand coef(coef_object, 2), intercept(intercept_object, 1);
  const auto is_plain = [](const Operand& a) {
    return a && a.is_writeable() && a.batch_shape().empty() && a.matrix().holds<double>() &&
           a.matrix().is_one_run();
  };
  require(is_plain(coef) && is_plain(intercept) && coef.matrix().cols == cols &&
              coef.matrix().rows == intercept.matrix().rows && coef.matrix().rows > 0,
          "coef and intercept must be writable float64 arrays in C order that fit X.");
  return {as_rows(coef.matrix().as<double>().data, coef.matrix().rows, cols),
          intercept.matrix().as<double>().data};
}

Progress make_progress(double tolerance, Index most_iterations, py::handle on_iteration) {
  require(most_iterations > 0, "max_iter must be positive.");
  Progress progress{tolerance, most_iterations};
  if (on_iteration.is_none()) return progress;
  progress.on_iteration = [on_iteration](double objective) {
    call_python([&] {
      PyObject* const result = PyObject_CallFunction(on_iteration.ptr(), "d", objective);
      Py_XDECREF(result);
      return result != nullptr;
    });
  };
  return progress;
}

const char* name_of(Outcome outcome) {
  constexpr const char* kNames[] = {"converged", "out_of_iterations", "stalled", "separable",
                                    "diverged"};
  return kNames[int(outcome)];
}

py::tuple describe(const Progress& progress) {
  return py::make_tuple(name_of(progress.outcome), progress.method, to_array(progress.history));
}

Contiguous<double> to_array(Values values) {
  Contiguous<double> array(std::ssize(values));
  std::copy(values.begin(), values.end(), array.mutable_data());
  return array;
}

}  // namespace gramian::bindings
