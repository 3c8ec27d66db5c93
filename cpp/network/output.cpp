#include "network/output.hpp"

#include "learn/pointwise.hpp"

namespace gramian::network {

void score_rows(Activation output, const TrainingSet& data, std::span<const Index> rows,
                double batch_weight, Matrix<double> scores, Cost* costs) {
  const Pointwise loss({output == Activation::identity ? LossKind::squared
                        : output == Activation::exp    ? LossKind::poisson
                                                       : LossKind::logistic});
  const Index k = scores.cols;
  const Scratch<double> slopes(scores.size()), losses(scores.size(), 0);
  if (output == Activation::softmax) {
    const Scratch<double> shape(k);
    for (Index i = 0; i < scores.rows; ++i) {
      losses[i * k] = loss.at_classes(scores.at(i, 0), k, Index(data.targets[rows[i]]), nullptr,
                                      &slopes[i * k], shape.data());
    }
  } else {
    const Scratch<double> targets(scores.size());
    for (Index i = 0; i < scores.rows; ++i) {
      for (Index c = 0; c < k; ++c) targets[i * k + c] = data.targets[rows[i] * k + c];
    }
    for (Index at = 0; at < scores.size(); at += kLanes<double>) {
      const FirstLanes<double> lanes(std::min(kLanes<double>, scores.size() - at));
      const auto point = loss.at(lanes.load(scores.data + at), lanes.load(&targets[at]));
      lanes.store(&slopes[at], point.slope), lanes.store(&losses[at], point.value);
    }
  }
  for (Index i = 0; i < scores.rows; ++i) {
    const double share = data.x.weight(rows[i]) / batch_weight;
    Cost cost;
    for (Index c = 0; c < k; ++c) {
      const double slope = share * slopes[i * k + c], value = share * losses[i * k + c];
      scores(i, c) = std::abs(slope) < 1e-25 ? 0 : slope;  // subnormal products are slow
      cost.minimized += value, cost.reported += value * data.loss_units[c];
    }
    costs[i] = cost;
  }
}

}  // namespace gramian::network
