#include "bindings/samples.hpp"
#include "blas/gemv.hpp"
#include "optimize/quasi_newton.hpp"

namespace gramian::bindings {

// An argument like Doubles. An iteration passes some twenty of them, and the caster of an array_t
// begins by making an empty array, which costs more than the arithmetic of a small problem.
class Entries {
 public:
  Entries() = default;
  explicit Entries(py::handle given) : array_(py::reinterpret_borrow<py::object>(given)) {
    if (!Doubles::check_(given)) array_ = Doubles(array_);
    const auto array = py::reinterpret_borrow<Doubles>(array_);
    values_ = Values(array.data(), array.size());
  }
  const double* data() const { return values_.data(); }
  Index size() const { return std::ssize(values_); }

 private:
  py::object array_;
  Values values_;
};

}  // namespace gramian::bindings

template <>
struct pybind11::detail::type_caster<gramian::bindings::Entries> {
  PYBIND11_TYPE_CASTER(gramian::bindings::Entries, const_name("numpy.ndarray"));

  bool load(handle source, bool) {
    value = gramian::bindings::Entries(source);
    return true;
  }
};

namespace gramian::bindings {
namespace {

Doubles writable_entries(py::handle array) {
  require(Doubles::check_(array), "An array to be updated must be float64, in C order.");
  return py::reinterpret_borrow<Doubles>(array);
}

Values values(const Entries& a) { return {a.data(), std::size_t(a.size())}; }

const double* sized(const Entries& a, Index size) {
  require(a.size() == size, "A vector must have an entry for each variable.");
  return a.data();
}

Bounds box(const Entries& lower, const Entries& upper, Index size) {
  return {sized(lower, size), sized(upper, size)};
}

// A new vector, which `write` fills.
Doubles filled(Index size, double entries, FunctionRef<void(double*)> write) {
  Doubles result(size);
  double* const to = result.mutable_data();
  run_released(entries, [&] { write(to); });
  return result;
}

Doubles matrix_times(const py::array_t<double>& a, const Entries& v) {
  require(a.ndim() == 2, "A matrix must have two axes.");
  const Index rows = a.shape(0), cols = a.shape(1);
  const bool is_transposed = a.flags() & py::array::f_style;
  const Doubles lines(is_transposed ? py::object(a.attr("T")) : py::object(a));
  const ConstMatrix<double> matrix = is_transposed ? as_rows(lines.data(), cols, rows).transposed()
                                                   : as_rows(lines.data(), rows, cols);
  const ConstMatrix<double> column = column_view(sized(v, cols), cols);
  return filled(rows, double(a.size()), [&](double* to) {
    gemv<double>(column_view(to, rows), Update::assign, matrix, column);
  });
}

void require_square(const py::array& a, Index size) {
  require(a.ndim() == 2 && a.shape(0) == size && a.shape(1) == size && size > 0,
          "A matrix must have a row and a column for each variable.");
}

void update(py::handle array, const Entries& step, const Entries& change, double weight) {
  const Index n = step.size();
  Doubles inverse = writable_entries(array);
  require_square(inverse, n);
  const Matrix<double> h = as_rows(inverse.mutable_data(), n, n);
  const double *s = step.data(), *y = sized(change, n);
  run_released(double(h.size()), [&] { update_inverse(h, s, y, weight); });
}

py::tuple newton(const Doubles& hessian, const Entries& gradient, double shift) {
  const Index n = gradient.size();
  require_square(hessian, n);
  const Doubles step = filled(n, double(hessian.size()), [&](double* to) {
    shift = newton_step(as_rows(hessian.data(), n, n), gradient.data(), shift, to);
  });
  return py::make_tuple(step, shift);
}

py::tuple truncated(py::handle product, const Entries& gradient, double radius, double accuracy) {
  const Index n = gradient.size();
  const auto hessian = [&](const double* v, double* to) {
    const Entries result(product(to_array(Values(v, n))));
    std::copy_n(sized(result, n), n, to);
  };
  Doubles step(n);
  const double change =
      truncated_cg(hessian, values(gradient), radius, accuracy, step.mutable_data());
  return py::make_tuple(step, change);
}

void bind_vectors(py::module_& module) {
  module.def("inner", [](const Entries& a, const Entries& b) {
    return inner_product(values(a), sized(b, a.size()));
  });
  module.def("two_norm", [](const Entries& a) { return euclidean_length(values(a)); });
  module.def("largest", [](const Entries& a) { return largest_entry(values(a)); });
  module.def("along", [](const Entries& x, const Entries& direction, double step) {
    return filled(x.size(), 0,
                  [&](double* to) { move_along(values(x), sized(direction, x.size()), step, to); });
  });
  module.def("along_within", [](const Entries& x, const Entries& direction, double step,
                                const Entries& lower, const Entries& upper) {
    const Index n = x.size();
    return filled(n, 0, [&](double* to) {
      move_along(values(x), sized(direction, n), step, box(lower, upper, n), to);
    });
  });
  module.def("free_gradient", [](const Entries& x, const Entries& gradient, const Entries& lower,
                                 const Entries& upper) {
    const Index n = x.size();
    return filled(n, 0, [&](double* to) {
      free_gradient(values(x), sized(gradient, n), box(lower, upper, n), to);
    });
  });
  module.def("survey", [](const Entries& gradient, py::handle array) {
    Doubles peaks = writable_entries(array);
    const Values g(sized(gradient, peaks.size()), peaks.size());
    return py::make_tuple(largest_entry(g), raise_peaks(g, peaks.mutable_data()));
  });
}

void bind_quasi_newton(py::module_& module) {
  py::class_<QuasiNewton>(module, "QuasiNewton", py::module_local())
      .def(py::init([](Index size, Index capacity, bool is_bounded) {
        require(size > 0 && capacity > 0 && capacity <= 1000, "The memory's sizes are impossible.");
        return QuasiNewton(size, capacity, is_bounded);
      }))
      .def("reset", &QuasiNewton::reset)
      .def("learn",
           [](QuasiNewton& self, const Entries& x0, const Entries& x1, const Entries& gradient0,
              const Entries& gradient1) {
             const Index n = self.size();
             return self.learn(sized(x0, n), sized(x1, n), sized(gradient0, n),
                               sized(gradient1, n));
           })
      .def("direction",
           [](const QuasiNewton& self, const Entries& gradient) {
             const Index n = self.size();
             return filled(n, 0, [&](double* to) { self.direction(sized(gradient, n), to); });
           })
      .def("direction_within",
           [](const QuasiNewton& self, const Entries& x, const Entries& gradient,
              const Entries& lower, const Entries& upper) {
             require(self.is_bounded(), "This memory was not made for bounds.");
             const Index n = self.size();
             double longest = 0;
             const Doubles direction = filled(n, 0, [&](double* to) {
               longest = self.direction(sized(x, n), sized(gradient, n), box(lower, upper, n), to);
             });
             return py::make_tuple(direction, longest);
           })
      .def("pairs", [](const QuasiNewton& self) {
        const auto& pairs = self.memory().pairs();
        const Index count = std::ssize(pairs), n = self.size();
        Doubles steps({count, n}), changes({count, n});
        for (Index k = 0; k < count; ++k) {
          std::ranges::copy(pairs[k].step, steps.mutable_data(k));
          std::ranges::copy(pairs[k].change, changes.mutable_data(k));
        }
        return py::make_tuple(steps, changes);
      });
}

}  // namespace

void bind_minimize(py::module_& module) {
  bind_vectors(module);
  bind_quasi_newton(module);
  module.def("matrix_times", matrix_times);
  module.def("update_inverse", update);
  module.def("newton_step", newton);
  module.def("truncated_cg", truncated);
}

}  // namespace gramian::bindings
