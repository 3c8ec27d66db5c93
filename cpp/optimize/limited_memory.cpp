#include "optimize/limited_memory.hpp"

#include "blas/vector.hpp"

namespace gramian {

bool LimitedMemory::add(Vector step, Vector change) {
  const double overlap = dot(step.data(), change.data(), n_);
  if (!(overlap > 0)) return false;
  if (curvatures_.empty()) {
    const double length = norm(change.data(), n_);
    factor = overlap / length / length;
  } else {
    double size = 0;
    for (Index i = 0; i < n_; ++i) size += change[i] * change[i] / curvatures_[i];
    factor = overlap / size;
  }
  pairs_.push_back({std::move(step), std::move(change), overlap});
  if (std::ssize(pairs_) > capacity_) pairs_.pop_front();
  return true;
}

bool LimitedMemory::forget() { return !std::exchange(pairs_, {}).empty(); }

void LimitedMemory::apply(double* v) const {
  const Scratch<double> shares(capacity_);
  for (std::size_t k = pairs_.size(); k-- > 0;) {
    shares[k] = dot(pairs_[k].step.data(), v, n_) / pairs_[k].overlap;
    add_scaled(v, pairs_[k].change.data(), n_, -shares[k]);
  }
  if (curvatures_.empty()) scale(v, n_, factor);
  for (Index i = 0; i < std::ssize(curvatures_); ++i) v[i] *= factor / curvatures_[i];
  for (std::size_t k = 0; k < pairs_.size(); ++k) {
    add_scaled(v, pairs_[k].step.data(), n_,
               shares[k] - dot(pairs_[k].change.data(), v, n_) / pairs_[k].overlap);
  }
}

}  // namespace gramian
