// Runs Lanczos's recurrence from a random vector and keeps no basis. Its polynomials p are
// orthonormal for the weights of that vector on the eigenvalues, so the weight beyond x is at most
// 1 / Σ p(x)² while no Ritz value is there. A missed vector would have a weight near 1 / n.
#include "iterative/missed.hpp"

#include <cmath>
#include <utility>

#include "iterative/basis.hpp"

namespace gramian {
namespace {

struct Watch {
  Frontier at;
  double pivot = 1;  // of T - limit, which changes sign when a Ritz value crosses
  double older = 0, old = 1, squares = 1;
};

}  // namespace

bool may_have_missed(LinearOperator& a, ConstMatrix<double> locked,
                     std::span<const Frontier> frontiers, Index most_steps, std::uint64_t seed) {
  const double enough = 1e10 * double(a.rows);
  std::vector<Watch> watches;
  for (const Frontier& frontier : frontiers) watches.push_back({frontier});
  const ScratchMatrix<double> vectors(3, a.rows);
  const auto vector = [&](Index j) { return vectors.at(j % 3, 0); };
  random_direction(locked, vector(0), seed);

  double last = 0;
  for (Index j = 0; j < most_steps; ++j) {
    const auto [alpha, beta] =
        lanczos_step(a, locked, vector(j ? j - 1 : 0), last, vector(j), vector(j + 1));
    bool is_clear = true;
    for (Watch& w : watches) {
      w.pivot = w.at.limit - alpha - last * last / w.pivot;
      if (w.at.nearest > w.at.limit ? w.pivot <= 0 : w.pivot >= 0) return true;
      if (beta == 0 || w.squares > enough) continue;
      w.older = std::exchange(w.old, ((w.at.nearest - alpha) * w.old - last * w.older) / beta);
      w.squares += w.old * w.old;
      is_clear &= w.squares > enough;
    }
    if (is_clear) return false;
    last = beta;
  }
  return true;
}

}  // namespace gramian
