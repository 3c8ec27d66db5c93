#include "drivers/drivers.hpp"
#include "drivers/traversal.hpp"
#include "solve/residual.hpp"

namespace gramian::drivers {
namespace {

void find_determinants(Job& job, const Stack& a, FunctionRef<void(Index, Determinant)> found) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(
        a, 0, [&](batch::Share share) { batch::determinant<T>(a, found, share); },
        [&](Index i) { found(i, gramian::determinant<T>(a[i])); });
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
        a, structure, b.first.cols, [&](batch::Share share) { batch::solve<T>(a, b, x, share); },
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
        [&](batch::Share share) { batch::invert<T>(a, inverse, share); },
        [&](Index i) {
          produce<T>(inverse[i],
                     [&](Matrix<T> x) { job.report(i, invert_matrix(a[i], structure, x)); });
        });
  });
}

void determinant(Job& job, const Stack& a, const Stack& value) {
  find_determinants(job, a, [&](Index i, Determinant d) { set_numbers(value[i], {d.value()}); });
}

void log_determinant(Job& job, const Stack& a, const Stack& sign, const Stack& logarithm) {
  find_determinants(job, a, [&](Index i, Determinant d) {
    set_numbers(sign[i], {d.sign()});
    set_numbers(logarithm[i], {d.log()});
  });
}

void solve_with_report(Job& job, const Stack& a, const Stack& b, const Stack& x,
                       const Stack& report) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, b.first.cols + 64, [&](Index i) {
      transform<T>(b[i], x[i], [&](Matrix<T> y) {
        with_solver<T>(a[i], Structure::unknown, y, [&](const Solver<T>& solver) {
          job.report(i, solver.verdict);
          constexpr double kNone = kNaN<double>;
          const Accuracy found = solver.verdict.has_answer() ? polish(a[i], solver, b[i], y)
                                                             : Accuracy{kNone, kNone, kNone};
          set_numbers(report[i], {double(solver.method()), found.backward_error, found.rcond,
                                  found.forward_error_bound});
        });
      });
    });
  });
}

}  // namespace gramian::drivers
