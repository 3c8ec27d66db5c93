#include "drivers/drivers.hpp"
#include "drivers/traversal.hpp"
#include "spectral/eigh.hpp"
#include "spectral/svd.hpp"

namespace gramian::drivers {
namespace {

void report_non_finite(Job& job, Index matrix, std::initializer_list<AnyMatrix> results) {
  job.report(matrix, {Verdict::non_finite});
  for (const AnyMatrix& result : results)
    result.write([]<Real T>(Matrix<T> m) { fill(m, kNaN<T>); });
}

// An iteration costs as much as a factorization with this many more columns.
Index extra_work(const Stack& a) { return 8 * std::min(a.first.rows, a.first.cols); }

void run(const Stack& a, bool fits_lanes, FunctionRef<void(batch::Share)> in_lanes,
         FunctionRef<void(Index)> general) {
  if (!fits_lanes || a.first.size() == 0 ||
      std::max(a.first.rows, a.first.cols) > batch::kMostJacobiRows)
    return for_each_matrix(a, extra_work(a), general);
  for_each_share(a, extra_work(a),
                 [&](Index begin, Index end) { in_lanes({begin, end, general}); });
}

}  // namespace

void eigh(Job& job, const Stack& a, Part part, Index first, const Stack& values,
          const Stack& vectors) {
  with_precision(job, [&]<Real T>() {
    const auto general = [&](Index i) {
      const Scratch<double> found(values.first.rows);
      bool is_sound = false;
      produce<T>(vectors[i],
                 [&](Matrix<T> v) { is_sound = gramian::eigh(a[i], part, first, found, v); });
      if (!is_sound) return report_non_finite(job, i, {values[i], vectors[i]});
      copy_out(found.column(), values[i]);
    };
    run(
        a, values.first.rows == a.first.rows,
        [&](batch::Share share) { batch::eigh(a, part, values, vectors, share); }, general);
  });
}

void svd(Job& job, const Stack& a, const Stack& u, const Stack& values, const Stack& vt) {
  with_precision(job, [&]<Real T>() {
    const auto general = [&](Index i) {
      const Scratch<double> found(values.first.rows);
      bool is_sound = false;
      produce<T>(u[i], [&](Matrix<T> left) {
        produce<T>(vt[i], [&](Matrix<T> right) {
          is_sound = gramian::svd(a[i], left, found.data(), right.transposed());
        });
      });
      if (!is_sound) return report_non_finite(job, i, {u[i], values[i], vt[i]});
      copy_out(found.column(), values[i]);
    };
    run(
        a, u.first.cols == vt.first.rows,
        [&](batch::Share share) { batch::svd(a, u, values, vt, share); }, general);
  });
}

}  // namespace gramian::drivers
