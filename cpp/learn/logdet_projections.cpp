// A Bregman projection is A += β w wᵀ, with w = A z. One at a time they would be bound by memory,
// so a block of them is held back: each w is corrected for those before it, and two matrix products
// do the rest. The iterates are the same. Each sweep takes the pairs in a new order, which
// needs far fewer sweeps than a fixed one.
#include "learn/logdet_projections.hpp"

#include <numeric>

#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/random.hpp"

namespace gramian {

void project_onto_bounds(ConstMatrix<double> z, Values bounds, double gamma, Matrix<double> a,
                         std::span<double> multipliers, Progress& progress) {
  const Index d = z.cols, block = std::clamp<Index>(round_up(d / 8, 8), 8, 64);
  for (Index i = 0; i < d; ++i) std::fill_n(a.at(i, 0), d, 0.0), a(i, i) = 1;
  std::fill(multipliers.begin(), multipliers.end(), 0.0);
  const ScratchMatrix<double> rows(block, d), images(block, d), held(block, d), scaled(block, d);
  List<Index> order(z.rows);
  std::iota(order.begin(), order.end(), 0);

  for (bool is_met = false; !is_met;) {
    if (progress.exhausted()) return void(progress.outcome = Outcome::out_of_iterations);
    shuffle<Index>(order, progress.iterations() * z.rows);
    double largest = 0;
    for (Index first = 0; first < z.rows; first += block) {
      const Index size = std::min(block, z.rows - first);
      for (Index r = 0; r < size; ++r) std::copy_n(z.at(order[first + r], 0), d, rows.at(r, 0));
      multiply<double>(images.top(size), rows.top(size), a);
      Index count = 0;
      for (Index r = 0; r < size; ++r) {
        const Index c = order[first + r];
        double* const w = held.at(count, 0);
        std::copy_n(images.at(r, 0), d, w);
        for (Index j = 0; j < count; ++j)
          add_scaled(w, scaled.at(j, 0), d, dot(held.at(j, 0), rows.at(r, 0), d));
        const double distance = dot(w, rows.at(r, 0), d), sign = std::copysign(1.0, bounds[c]);
        if (!(distance > 0)) continue;
        const double inverse_slack = 1 / std::abs(bounds[c]) - sign * multipliers[c] / gamma;
        const double move =
            std::min(multipliers[c], sign * (1 / distance - inverse_slack) / (1 + 1 / gamma));
        if (move == 0) continue;
        multipliers[c] -= move;
        largest = std::max(largest, std::abs(move) * distance);
        std::copy_n(w, d, scaled.at(count, 0));
        scale(scaled.at(count++, 0), d, sign * move / (1 - sign * move * distance));
      }
      if (count > 0) gemm<double>(a, Update::add, held.top(count).transposed(), scaled.top(count));
      if (d > 64 || first % 4096 == 0) checkpoint();
    }
    progress.record(largest);
    if (!all_finite(multipliers.data(), z.rows)) return void(progress.outcome = Outcome::diverged);
    is_met = largest <= progress.tolerance;
  }
}

}  // namespace gramian
