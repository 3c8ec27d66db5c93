#include "lowrank/nmf.hpp"

#include <pybind11/stl.h>

#include "bindings/samples.hpp"

namespace gramian::bindings {
namespace {

// X with its survey, which every later call needs.
struct Surveyed {
  explicit Surveyed(py::handle x_object) : x(x_object, py::none()) {
    const Matrix<double> a = x.dense.as<double>();
    require(x.is_sparse() ||
                (x.dense.holds<double>() &&
                 (a.is_column_major() ? a.has_contiguous_cols() : a.has_contiguous_rows())),
            "X must hold float64, in contiguous rows or columns.");
    require(std::max(x.rows, x.cols) <= INT32_MAX, "X may have up to 2³¹ - 1 rows and columns.");
    run_released(double(x.entries()), [&] { survey = nmf::Survey(x); });
  }

  const SampleArrays x;
  nmf::Survey survey;
};

using Settings = std::tuple<double, int, std::array<double, 4>, bool, std::optional<std::uint64_t>>;

nmf::Model model_of(const Settings& settings) {
  const auto& [beta, solver, penalties, trusts_start, seed] = settings;
  require(solver >= 0 && solver <= int(nmf::Solver::newton), "Unknown solver.");
  require(beta == 1 || beta == 2 || nmf::Solver(solver) == nmf::Solver::multiplicative,
          "This solver does not handle this beta_loss.");
  return {beta,
          nmf::Solver(solver),
          {penalties[0], penalties[1]},
          {penalties[2], penalties[3]},
          trusts_start,
          seed};
}

Matrix<double> factor(py::handle object, Index rows, bool is_written) {
  const Operand a(object, 2);
  require(a && a.batch_shape().empty() && a.matrix().holds<double>() && a.matrix().rows == rows &&
              a.matrix().cols > 0 && (a.is_writeable() || !is_written),
          "A factor does not fit X.");
  return a.matrix().as<double>();
}

py::tuple factorize(const Surveyed& data, py::handle w_object, py::handle v_object, bool moves_v,
                    const Settings& settings, double tolerance, Index most_iterations,
                    py::handle on_iteration) {
  const Matrix<double> w = factor(w_object, data.x.rows, true);
  const Matrix<double> v = factor(v_object, data.x.cols, moves_v);
  require(w.cols == v.cols, "The factors have different numbers of components.");
  const nmf::Model model = model_of(settings);
  Progress progress = make_progress(tolerance, most_iterations, on_iteration);
  double divergence = kNaN<double>;
  run_released(kLong, [&] {
    if (!moves_v) return nmf::transform(data.x, data.survey, model, w, v, progress);
    divergence = nmf::fit(data.x, data.survey, model, w, v, progress);
  });
  return py::make_tuple(name_of(progress.outcome), progress.iterations(), divergence);
}

}  // namespace

void bind_nmf(py::module_& module) {
  py::class_<Surveyed>(module, "Surveyed", py::module_local())
      .def(py::init<py::handle>())
      .def("summary",
           [](const Surveyed& data) {
             const nmf::Survey& s = data.survey;
             return py::make_tuple(s.least, s.largest, s.sum, s.missing);
           })
      .def("factorize", factorize);
}

}  // namespace gramian::bindings
