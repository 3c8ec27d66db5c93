#include "iterative/lanczos.hpp"

#include <cmath>

#include "iterative/basis.hpp"
#include "spectral/eigh.hpp"

namespace gramian {

Lanczos::Lanczos(LinearOperator& a, Matrix<double> space, Index locked, Index most,
                 std::uint64_t seed)
    : a_(a),
      space_(space),
      locked_(locked),
      most_(most),
      seed_(seed),
      t_((most + 1) * (most + 1)) {}

void Lanczos::step() {
  const Index j = size_++;
  const ConstMatrix<double> known = space_.top(locked_ + size_);
  // The first step after a restart couples to every kept vector, and leaves that to Gram-Schmidt.
  const bool is_first = j == kept_;
  const auto [alpha, beta] = lanczos_step(a_, known, vector(is_first ? j : j - 1),
                                          is_first ? 0 : beta_, vector(j), vector(j + 1));
  const bool has_room = known.rows < known.cols;
  if (has_room && beta == 0) random_direction(known, vector(j + 1), ++seed_);
  entry(j, j) = alpha;
  entry(j + 1, j) = beta_ = has_room ? beta : 0;
}

void Lanczos::solve() {
  values_.resize(size_), vectors_.resize(size_ * size_);
  const Matrix<double> t{&entry(size_ - 1, size_ - 1), size_, size_, most_ + 1, 1};
  if (!eigh<double>(t, Part::upper, 0, values_, as_rows(vectors_.data(), size_, size_)))
    throw NotFinite{};
}

double Lanczos::residual(Index i) const { return std::abs(beta_ * weight(size_ - 1, i)); }

void Lanczos::extract(std::span<const Index> chosen) {
  const ScratchMatrix<double> weights(std::ssize(chosen), size_);
  for (Index k = 0; k < weights.rows; ++k) {
    for (Index j = 0; j < size_; ++j) weights(k, j) = weight(j, chosen[k]);
  }
  if (weights.rows) recombine(space_.row_range(locked_, locked_ + size_), weights.view());
}

void Lanczos::restart(std::span<const Index> chosen) {
  extract(chosen);
  kept_ = std::ssize(chosen);
  std::copy_n(vector(size_), space_.cols, vector(kept_));
  std::fill(t_.begin(), t_.end(), 0);
  for (Index k = 0; k < kept_; ++k) {
    entry(k, k) = values_[chosen[k]];
    entry(kept_, k) = beta_ * weight(size_ - 1, chosen[k]);
  }
  size_ = kept_;
}

}  // namespace gramian
