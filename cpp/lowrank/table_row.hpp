// The losses of one row of a table, as a function of its scores.
#pragma once

#include "learn/pointwise.hpp"
#include "lowrank/table.hpp"

namespace gramian::lowrank {

// The scores are sorted by their loss, so that each loss is a loop over vectors.
class TableRow {
 public:
  void turn_to(const Table& table, Index i) {
    at.clear(), targets_.clear(), groups_.clear();
    const auto add = [&](Index score, double target) {
      at.push_back(std::int32_t(score)), targets_.push_back(target);
    };
    const auto for_cells = [&](ColumnKind kind, const auto& body) {
      for (Index e = table.cells.starts[i]; e < table.cells.starts[i + 1]; ++e) {
        const Index j = table.cells.columns[e];
        if (ColumnKind(table.kinds[j]) != kind) continue;
        body(Range{table.firsts[j], table.firsts[j + 1]}, table.cells.values[e]);
      }
    };
    for_cells(ColumnKind::real, [&](Range own, double value) { add(own.begin, value); });
    logits_.begin = size();
    for_cells(ColumnKind::ordinal, [&](Range own, double level) {
      const Index above = own.begin + Index(level);
      if (above > own.begin) add(above - 1, 1);
      if (above < own.end) add(above, -1);
    });
    logits_.end = size();
    for_cells(ColumnKind::categorical, [&](Range own, double level) {
      groups_.push_back({size(), own.size(), Index(level)});
      for (Index s = own.begin; s < own.end; ++s) add(s, 0);
    });
    if (size() <= std::ssize(scores)) return;
    for (Vector* each : {&scores, &slopes, &curvatures, &chances_}) each->resize(size());
  }

  Index size() const { return std::ssize(at); }

  // Returns the loss at `scores`, and sets `slopes` and the diagonal `curvatures`.
  double evaluate() {
    Vec<double> sum(0);
    const auto add_pointwise = [&](const Pointwise& loss, Range range) {
      for_each_vector<double>(range.begin, range.end, [&](Index e, auto lanes) {
        static constexpr double kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1};
        const auto point = loss.at(lanes.load(&scores[e]), lanes.load(&targets_[e]));
        sum = mul_add(point.value, lanes.load(kOnes), sum);
        lanes.store(&slopes[e], point.slope), lanes.store(&curvatures[e], point.curvature);
      });
    };
    add_pointwise(squared_, {0, logits_.begin});
    add_pointwise(logistic_, logits_);
    double value = xsimd::reduce_add(sum);
    for (const auto [e, count, level] : groups_)
      value += logistic_.at_classes(&scores[e], count, level, nullptr, &slopes[e], &chances_[e]);
    for (Index e = logits_.end; e < size(); ++e) curvatures[e] = chances_[e] * (1 - chances_[e]);
    return value;
  }

  // Multiplies a change of the scores by the Hessian.
  void curve(double* change) const {
    for (Index e = 0; e < logits_.end; ++e) change[e] *= curvatures[e];
    for (const auto [e, count, level] : groups_)
      logistic_.curve(&chances_[e], count, level, 1, change + e);
  }

  List<std::int32_t> at;  // the rows of V
  Vector scores, slopes, curvatures;

 private:
  struct Group {
    Index first, count, level;
  };

  const Pointwise squared_{{LossKind::squared}}, logistic_{{LossKind::logistic}};
  Vector targets_, chances_;
  Range logits_{0, 0};
  List<Group> groups_;
};

}  // namespace gramian::lowrank
