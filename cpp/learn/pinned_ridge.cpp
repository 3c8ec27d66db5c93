#include "learn/pinned_ridge.hpp"

#include <numeric>

namespace gramian {
namespace {

double mean(const double* values, Index count) {
  return std::accumulate(values, values + count, 0.0) / double(count);
}

}  // namespace

void centre(std::span<double> group) {
  const double level = mean(group.data(), std::ssize(group));
  for (double& value : group) value -= level;
}

PinnedRidge::PinnedRidge(Matrix<double> hessian, Values ridge, std::vector<Index> groups,
                         Index outputs)
    : ridge_(ridge), groups_(std::move(groups)), outputs_(outputs) {
  for (Index i = 0; i < hessian.rows; ++i) hessian(i, i) += ridge[i];
  for (const Index first : groups_) {
    // Holding the stiffest class leaves a nearly separable one its own scale.
    Index pin = first;
    for (Index i = first; i < first + outputs; ++i) {
      for (Index j = first; j <= i; ++j) hessian(i, j) -= ridge[first] / double(outputs);
      if (hessian(i, i) > hessian(pin, pin)) pin = i;
    }
    pins_.emplace_back(pin, hessian(pin, pin));
    hessian(pin, pin) *= 2;
  }
}

void PinnedRidge::add_product(const double* v, double* out) const {
  for (Index i = 0; i < std::ssize(ridge_); ++i) out[i] += ridge_[i] * v[i];
  for (const Index first : groups_) {
    const double common = ridge_[first] * mean(v + first, outputs_);
    for (Index i = first; i < first + outputs_; ++i) out[i] -= common;
  }
  for (const auto& [pin, stiffness] : pins_) out[pin] += stiffness * v[pin];
}

void PinnedRidge::release(double* step) const {
  for (const Index first : groups_) centre({step + first, std::size_t(outputs_)});
}

}  // namespace gramian
