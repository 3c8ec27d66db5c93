// Work that is large enough to be shared. These are also the kernels that ThreadSanitizer watches.
#include "blas/gemm.hpp"
#include "core/function_ref.hpp"
#include "core/thread_pool.hpp"
#include "factor/cholesky.hpp"
#include "factor/lu.hpp"
#include "factor/tall_qr.hpp"
#include "matrices.hpp"
#include "spectral/eigh.hpp"
#include "spectral/svd.hpp"

namespace gramian::test {
namespace {

// `change` works in place, on a fresh copy of `a` each time.
template <Real T>
void check_thread_counts(const char* claim, const Plain& a, FunctionRef<void(Matrix<T>)> change) {
  const auto result = [&](int threads) {
    start_case({{"bytes", sizeof(T)}, {"threads", threads}});
    set_thread_count(threads);
    const Operand<T> x(a, Layout::rows);
    change(x);
    return Plain(x);
  };
  const Plain serial = result(1);
  for (const int threads : {2, 3, 16}) check(result(threads) == serial, claim);
}

template <Real T>
void results_do_not_depend_on_the_count() {
  constexpr Index n = 331;
  const Plain general = random_matrix(n, n), tall = random_matrix(4500, 21);
  const Operand<T> a(random_dominant(n), Layout::rows), long_rows(tall.transposed(), Layout::rows);
  std::vector<Index> swaps(n);
  const auto explicit_q = [](Matrix<T> x) {
    const Operand<T> source(x, Layout::rows), r(x.cols, x.cols, Layout::rows);
    factor_qr_explicitly<T>(source.view(), x, r);
  };

  check_thread_counts<T>("gemm", general,
                         [&](Matrix<T> x) { subtract_product(x, a.view(), a.view()); });
  check_thread_counts<T>("syrk", Plain(21, 21), [&](Matrix<T> x) {
    multiply(x, long_rows.view(), long_rows.transposed(), Part::lower);
  });
  check_thread_counts<T>("gemv", Plain(n, 1),
                         [&](Matrix<T> x) { multiply(x, a.view(), a.col(0)); });
  check_thread_counts<T>("trsm", random_matrix(n, 401),
                         [&](Matrix<T> x) { solve(lower(a.view()), x); });
  check_thread_counts<T>("LU", general, [&](Matrix<T> x) { factor_lu(x, swaps); });
  check_thread_counts<T>("Cholesky", a, [](Matrix<T> x) { factor_cholesky(x); });
  check_thread_counts<T>("QR", general, explicit_q);
  check_thread_counts<T>("tall QR", tall, explicit_q);

  std::vector<double> values(n);
  check_thread_counts<T>("eigh", general,
                         [&](Matrix<T> x) { eigh(a.view(), Part::lower, 0, values, x); });
  check_thread_counts<T>("svd", general, [&](Matrix<T> x) {
    svd<T>(a.view(), x, values.data(), Operand<T>(n, n, Layout::columns));
  });
}

const Test tests[] = {
    {"threads: equal bits at any count",
     {results_do_not_depend_on_the_count<float>, results_do_not_depend_on_the_count<double>}},
};

}  // namespace
}  // namespace gramian::test
