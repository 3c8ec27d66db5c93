#include "drivers/drivers.hpp"
#include "drivers/traversal.hpp"
#include "factor/cholesky.hpp"
#include "solve/checked_lu.hpp"

namespace gramian::drivers {
namespace {

void find_determinants(Job& job, const Stack& a, FunctionRef<void(Index, Determinant)> found) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(
        a, 0, [&](batch::Share share) { batch::determinant<T>(a, found, share); },
        [&](Index i) { found(i, gramian::determinant<T>(a[i])); });
  });
}

}  // namespace

void solve(Job& job, const Stack& a, const Stack& b, const Stack& x) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(
        a, b.first.cols, [&](batch::Share share) { batch::solve<T>(a, b, x, share); },
        [&](Index i) {
          produce<T>(x[i], [&](Matrix<T> solution) {
            copy(b[i], solution);
            job.report(i, CheckedLU<T>(a[i], solution).verdict());
          });
        });
  });
}

void invert(Job& job, const Stack& a, const Stack& inverse) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(
        a, a.first.cols, [&](batch::Share share) { batch::invert<T>(a, inverse, share); },
        [&](Index i) {
          const CheckedLU<T> lu(a[i]);
          job.report(i, lu.verdict());
          produce<T>(inverse[i], [&](Matrix<T> result) { lu.invert(result); });
        });
  });
}

void determinant(Job& job, const Stack& a, const Stack& value) {
  find_determinants(job, a, [&](Index i, Determinant d) { set_number(value, i, d.value()); });
}

void log_determinant(Job& job, const Stack& a, const Stack& sign, const Stack& logarithm) {
  find_determinants(job, a, [&](Index i, Determinant d) {
    set_number(sign, i, d.sign());
    set_number(logarithm, i, d.log());
  });
}

void cholesky(Job& job, const Stack& a, Part part, const Stack& factor) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(
        a, 0, [&](batch::Share share) { batch::cholesky<T>(a, part, factor, share); },
        [&](Index i) {
          produce<T>(factor[i], [&](Matrix<T> result) {
            copy(a[i], result, part);
            const Status status =
                factor_cholesky(part == Part::lower ? result : result.transposed());
            if (!status) job.report(i, {Verdict::indefinite, double(status.bad_pivot)});
          });
        });
  });
}

}  // namespace gramian::drivers
