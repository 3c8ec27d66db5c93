#include <atomic>

#include "blas/gemm.hpp"
#include "drivers/drivers.hpp"
#include "drivers/traversal.hpp"

namespace gramian::drivers {

bool is_finite(const Stack& a) {
  const AnyMatrix m = a.first;
  if (a.axes.size() == 1 && m.is_one_run()) {
    const Stack::Axis axis = a.axes[0];
    return gramian::is_finite({m.data, m.dtype,
                               axis.stride ? axis.size : std::min<Index>(axis.size, 1), m.size(),
                               axis.stride, 1});
  }
  std::atomic<bool> finite{true};
  for_each_matrix(a, 0, [&](Index i) {
    if (!gramian::is_finite(a[i])) finite = false;
  });
  return finite;
}

void multiply(Job& job, const Stack& a, const Stack& b, const Stack& product) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, b.first.cols, [&](Index i) {
      consume<T>(a[i], [&](ConstMatrix<T> left) {
        consume<T>(b[i], [&](ConstMatrix<T> right) {
          produce<T>(product[i], [&](Matrix<T> c) { gramian::multiply(c, left, right); });
        });
      });
    });
  });
}

}  // namespace gramian::drivers
