// Rows of the training set as the first layer sees them: centred, scaled, and followed by a 1 that
// the biases multiply.
#pragma once

#include "network/network.hpp"
#include "network/strips.hpp"

namespace gramian::network {

template <Real T>
class Inputs {
 public:
  explicit Inputs(const TrainingSet& data)
      : x_(data.x),
        centres_(data.centres, data.centres + x_.cols),
        factors_(data.factors, data.factors + x_.cols) {
    for (Index j = 0; j < x_.cols; ++j) {
      if (centres_[j] != 0) centred_.push_back(j);
    }
  }

  void gather_dense(std::span<const Index> rows, Matrix<T> to) const {
    const Matrix<const T> x = x_.dense.as<const T>();
    const T *centres = centres_.data(), *factors = factors_.data();
    for (Index i = 0; i < to.rows; ++i) {
      const T *from = x.at(rows[i], 0), *ahead = x.at(rows[std::min(i + 2, to.rows - 1)], 0);
      T* const row = to.at(i, 0);
      for_each_vector<T>(0, x.cols, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
        prefetch(ahead + j);
        lanes.store(row + j,
                    (lanes.load(from + j) - lanes.load(centres + j)) * lanes.load(factors + j));
      });
      row[x.cols] = 1;
    }
  }

  // Fills `by_row` and `by_column`. Only columns that are mostly full are ever centred.
  void gather_sparse(std::span<const Index> rows) {
    by_row.starts.assign(1, 0), by_row.entries.clear();
    const auto add = [&](Index j, T value) {
      by_row.entries.push_back({j, (value - centres_[j]) * factors_[j]});
    };
    for (const Index i : rows) {
      auto next = centred_.begin();
      for (Index e = x_.starts[i]; e < x_.starts[i + 1]; ++e) {
        for (; next != centred_.end() && *next <= x_.columns[e]; ++next) {
          if (*next < x_.columns[e]) add(*next, 0);
        }
        add(x_.columns[e], T(x_.values[e]));
      }
      for (; next != centred_.end(); ++next) add(*next, 0);
      by_row.entries.push_back({x_.cols, 1});
      by_row.starts.push_back(std::ssize(by_row.entries));
    }
    transpose();
  }

  SparseRows<T> by_row, by_column;

 private:
  void transpose() {
    List<Index>& starts = by_column.starts;
    starts.assign(x_.cols + 3, 0), by_column.entries.resize(by_row.entries.size());
    for (const auto& entry : by_row.entries) ++starts[entry.column + 2];
    for (Index j = 2; j < std::ssize(starts); ++j) starts[j] += starts[j - 1];
    for (Index i = 0; i + 1 < std::ssize(by_row.starts); ++i) {
      for (Index e = by_row.starts[i]; e < by_row.starts[i + 1]; ++e)
        by_column.entries[starts[by_row.entries[e].column + 1]++] = {i, by_row.entries[e].value};
    }
  }

  Samples x_;
  List<T> centres_, factors_;
  List<Index> centred_;
};

}  // namespace gramian::network
