#include "bindings/samples.hpp"
#include "blas/copy.hpp"
#include "lowrank/machine.hpp"

namespace gramian::bindings {
namespace {

// Machine m of a stack.
template <class T>
Machine<T> machine_at(Index m, T* intercepts, T* coef, T* factors, Index cols, Index rank) {
  return {intercepts + m, coef + m * cols, as_rows(factors + m * cols * rank, cols, rank)};
}

// Fits a machine to each row of y.
py::tuple train_machines(py::handle x_object, const Doubles& y, py::handle weights,
                         bool is_logistic, Index rank, std::uint64_t seed, double tolerance,
                         Index most_iterations, py::handle on_iteration) {
  const SampleArrays x(x_object, weights);
  require(y.ndim() == 2 && y.shape(1) == x.rows, "y must have an entry for each row of X.");
  require(is_finite(as_rows(y.data(), 1, y.size())), "Input y contains NaN or infinity.");
  require(rank >= 0 && rank <= 1 << 16, "n_factors must be between 0 and 65536.");
  const Index count = y.shape(0);
  Doubles offsets(x.cols), intercepts(count), coef({count, x.cols}), factors({count, x.cols, rank});
  double *const o = offsets.mutable_data(), *const b = intercepts.mutable_data();
  double *const w = coef.mutable_data(), *const v = factors.mutable_data();
  std::vector<Progress> runs(count, make_progress(tolerance, most_iterations, on_iteration));
  run_released(kLong, [&] {
    const MachineColumns columns(x);
    std::ranges::copy(columns.offsets, o);
    for (Index m = 0; m < count; ++m) {
      fit_machine(columns, y.data() + m * x.rows,
                  is_logistic ? LossKind::logistic : LossKind::squared, seed,
                  machine_at(m, b, w, v, x.cols, rank), runs[m]);
    }
  });
  py::list reports;
  for (const Progress& run : runs) reports.append(describe(run));
  return py::make_tuple(offsets, intercepts, coef, factors, reports);
}

Doubles score_machine(py::handle x_object, const Doubles& offsets, const Doubles& intercepts,
                      const Doubles& coef, const Doubles& factors) {
  const SampleArrays x(x_object, py::none());
  const Index count = intercepts.size();
  const Index rank = factors.ndim() >= 2 ? factors.shape(factors.ndim() - 1) : -1;
  require(offsets.size() == x.cols && coef.size() == count * x.cols &&
              factors.size() == coef.size() * rank && count > 0,
          "offset_, intercept_, coef_ and factors_ do not fit X or each other.");
  Doubles found({x.rows, count});
  const Matrix<double> out = as_rows(found.mutable_data(), x.rows, count);
  run_released(double(x.entries()) * double(count * (rank + 1)), [&] {
    for (Index m = 0; m < count; ++m) {
      score_machine(x, offsets.data(),
                    machine_at(m, intercepts.data(), coef.data(), factors.data(), x.cols, rank),
                    out.col(m));
    }
    if (is_finite(out)) return;
    require(x.is_sparse() ? is_finite(as_rows(x.values, 1, x.entries())) : is_finite(x.dense),
            "Input X contains NaN or infinity.");
  });
  return found;
}

}  // namespace

void bind_machines(py::module_& module) {
  module.def("fit_machines", train_machines).def("machine_scores", score_machine);
}

}  // namespace gramian::bindings
