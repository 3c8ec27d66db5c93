#include "drivers/drivers.hpp"
#include "drivers/traversal.hpp"
#include "solve/determinant.hpp"
#include "solve/residual.hpp"

namespace gramian::drivers {
namespace {

// Calls found(index, determinant) for each matrix.
template <class Found>
void find_determinants(Job& job, const Stack& a, const Found& found) {
  with_precision(job, [&]<Real T>() {
    const auto in_lanes = [&](batch::Share share) {
      const Scratch<T> values(share.end - share.begin);
      const auto mark = [&](Index i) { values[i - share.begin] = kNaN<T>; };
      batch::determinant<T>(a, values.data(), {share.begin, share.end, mark});
      for (Index i = share.begin; const T value : values)
        std::isnan(value) ? share.redo(i++) : found(i++, Determinant{value});
    };
    for_each_matrix(a, 0, in_lanes, [&](Index i) { found(i, gramian::determinant<T>(a[i])); });
  });
}

// The lanes know nothing of structure.
void for_each_system(const Stack& a, Structure structure, Index extra,
                     FunctionRef<void(batch::Share)> in_lanes, FunctionRef<void(Index)> general) {
  if (structure == Structure::unknown) return for_each_matrix(a, extra, in_lanes, general);
  for_each_matrix(a, extra, general);
}

}  // namespace

void solve(Job& job, const Stack& a, Structure structure, const Stack& b, const Stack& x) {
  with_precision(job, [&]<Real T>() {
    for_each_system(
        a, structure, b.first.cols, [&](batch::Share share) { batch::solve<T>(a, &b, x, share); },
        [&](Index i) {
          transform<T>(b[i], x[i],
                       [&](Matrix<T> y) { job.report(i, solve_system(a[i], structure, y)); });
        });
  });
}

void invert(Job& job, const Stack& a, Structure structure, const Stack& inverse) {
  with_precision(job, [&]<Real T>() {
    for_each_system(
        a, structure, a.first.cols,
        [&](batch::Share share) { batch::solve<T>(a, nullptr, inverse, share); },
        [&](Index i) {
          produce<T>(inverse[i],
                     [&](Matrix<T> x) { job.report(i, invert_matrix(a[i], structure, x)); });
        });
  });
}

void determinant(Job& job, const Stack& a, const Stack& value) {
  value.first.write([&]<class T>(Matrix<T> out) {
    find_determinants(job, a, [&](Index i, Determinant d) { out.data[i] = T(d.value()); });
  });
}

void log_determinant(Job& job, const Stack& a, const Stack& sign, const Stack& logarithm) {
  sign.first.write([&]<class T>(Matrix<T> signs) {
    find_determinants(job, a, [&](Index i, Determinant d) {
      signs.data[i] = T(d.sign());
      logarithm.first.as<T>().data[i] = T(d.log());
    });
  });
}

void solve_with_report(Job& job, const Stack& a, const Stack& b, const Stack& x,
                       const Stack& report) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, b.first.cols + 64, [&](Index i) {
      transform<T>(b[i], x[i], [&](Matrix<T> y) {
        with_solver<T>(a[i], Structure::unknown, y, [&](const Solver<T>& solver) {
          job.report(i, solver.verdict);
          if (solver.verdict.has_answer()) refine(a[i], solver, b[i], y);
          constexpr double kNone = kNaN<double>;
          const Accuracy found = solver.verdict.has_answer() ? assess(a[i], solver, b[i], y)
                                                             : Accuracy{kNone, kNone, kNone};
          set_numbers(report[i], {double(solver.method()), found.backward_error, found.rcond,
                                  found.forward_error_bound});
        });
      });
    });
  });
}

}  // namespace gramian::drivers
