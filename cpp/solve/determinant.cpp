#include "solve/determinant.hpp"

#include "blas/rows.hpp"
#include "factor/lu.hpp"
#include "solve/screen.hpp"

namespace gramian {

void Determinant::multiply(double factor) {
  const auto moderate = [this](double x) {
    if (std::abs(x) > 0x1p-500 && std::abs(x) < 0x1p500) return x;
    int power = 0;
    x = std::frexp(x, &power);
    exponent += power;
    return x;
  };
  mantissa = moderate(mantissa * moderate(factor));
}

template <Real T>
Determinant determinant(AnyMatrix a) {
  const Index n = a.rows;
  Determinant result;
  if (n == 0) return result;
  const ScratchMatrix<T> lu(n, n);
  const Scratch<T> norms(n);
  copy_visiting<T>(a, lu, [&](Index i, const T* row) { norms[i] = sum_abs(row, n); });
  if (!all_finite(norms.data(), n) && !is_finite(lu.view())) return {kNaN<double>};

  const auto [least, most] = std::minmax_element(norms.begin(), norms.end());
  if (*least < kSafeMin<T> || *most > std::min<double>(kSafeMax<T>, *least * screen::kImbalance)) {
    for (Index i = 0; i < n; ++i) {
      const T factor = unit_scale(max_abs(lu.at(i, 0), n));
      scale(lu.at(i, 0), n, factor);
      result.exponent -= std::ilogb(factor);
    }
  }

  const Scratch<Index> swaps(n);
  if (!factor_lu<T>(lu, swaps)) return {0};
  for (Index i = 0; i < n; ++i) result.multiply(swaps[i] == i ? lu(i, i) : -lu(i, i));
  return result;
}

template Determinant determinant<float>(AnyMatrix);
template Determinant determinant<double>(AnyMatrix);

}  // namespace gramian
