#include "svm/dual.hpp"

#include "blas/vector.hpp"

namespace gramian::svm {

void Dual::add(Index sample, double label, double cost) {
  samples.push_back(sample);
  beta.push_back(0);
  residuals.push_back(label);
  low.push_back(label > 0 ? 0 : -cost);
  high.push_back(label > 0 ? cost : 0);
  diagonal.push_back(0);
}

Dual Dual::part(std::span<const Index> members) const {
  const auto pick = [&]<class T>(const List<T>& all) {
    List<T> some(members.size());
    std::ranges::transform(members, some.begin(), [&](Index i) { return all[i]; });
    return some;
  };
  return {pick(samples), pick(beta), pick(residuals), pick(low), pick(high), pick(diagonal)};
}

void Dual::move(Index i, double change) {
  const double bound = change > 0 ? high[i] : low[i], moved = beta[i] + change;
  const double left = change > 0 ? bound - moved : moved - bound;
  beta[i] = left <= 0x1p-44 * std::abs(change) ? bound : moved;
}

Extremes Dual::extremes() const {
  using V = Vec<double>;
  V top(-kInfinity), negated_bottom(-kInfinity);
  for_each_vector<double>(0, size(), [&](Index i, auto lanes) {
    const V b = lanes.load(&beta[i]), r = lanes.load(&residuals[i]);
    top = select(b < lanes.load(&high[i]), max(top, r), top);
    negated_bottom = select(b > lanes.load(&low[i]), max(negated_bottom, -r), negated_bottom);
  });
  return {largest_lane<double>(top), -largest_lane<double>(negated_bottom)};
}

double Dual::noise() const {
  if (!all_finite(residuals.data(), size())) return kInfinity;
  const double squares = fold_sum<double>(size(), [&](Vec<double> sum, Index i, auto lanes) {
    const Vec<double> term = lanes.load(&beta[i]) * lanes.load(&diagonal[i]);
    return mul_add(term, term, sum);
  });
  return 2 * kEpsilon<double> * (8 + std::sqrt(squares));
}

double Dual::objective() const {
  return -(sum_abs(beta.data(), size()) + dot(beta.data(), residuals.data(), size())) / 2;
}

// Every free coefficient's residual equals it. With none, any value between the extremes is
// optimal.
double Dual::intercept() const {
  double sum = 0, count = 0;
  for (Index i = 0; i < size(); ++i) {
    if (is_free(i)) sum += residuals[i], ++count;
  }
  const Extremes ends = extremes();
  return count > 0 ? sum / count : (ends.top + ends.bottom) / 2;
}

PaddedGram::PaddedGram(Index size) : storage_(size, round_up(size, kLanes<double>)) {
  for (Index i = 0; i < size; ++i)
    store(storage_.at(i, storage_.cols - kLanes<double>), Vec<double>(0));
}

}  // namespace gramian::svm
