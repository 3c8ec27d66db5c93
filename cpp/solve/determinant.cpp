#include "solve/determinant.hpp"

#include <optional>

#include "blas/rows.hpp"
#include "factor/condition.hpp"
#include "factor/lu.hpp"
#include "simd/lanes.hpp"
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

  if (!lanes::all_safe<T>(norms) || !screen::are_within<T>(norms, screen::kImbalance)) {
    using First = typename Equilibration<T>::First;
    std::optional<Equilibration<T>> scales(std::in_place, a, First::rows);
    // Scaling the rows first may have left nothing of a small column.
    if (scales->lost_a_column) scales.emplace(a, First::means);
    for (Index i = 0; i < n; ++i) {
      scales->apply(i, lu.at(i, 0), lu.at(i, 0));
      result.exponent -= std::ilogb(scales->rows[i]) + std::ilogb(scales->cols[i]);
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
