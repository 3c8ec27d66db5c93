// The observed entries of a matrix that is to be written as U Vᵀ.
#pragma once

#include "core/vector.hpp"
#include "learn/loss_spec.hpp"

namespace gramian::lowrank {

// Row i has entries [starts[i], starts[i + 1]). A column may repeat within a row.
struct Entries {
  Index rows = 0;
  const Index* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;
  const double* weights = nullptr;  // one per entry, or null for ones

  Index size() const { return starts[rows]; }
  Index count(Index i) const { return starts[i + 1] - starts[i]; }
  double weight(Index e) const { return weights ? weights[e] : 1; }
};

// As a function of U:  Σ weight loss(offset + s, value) - background s² / 2  over the entries,
// where s = uᵢ·vⱼ. The background lets a penalty stand for a loss on every entry, observed or not.
struct Term {
  Entries entries;
  ConstMatrix<double> other;  // V, with contiguous rows
  LossSpec loss;
  double offset = 0, background = 0;
};

template <class Number, class Value>
struct Triplets {
  Number* columns;
  Value *values, *weights;  // the weights may be null
};

// Sorts `count` entries by their `keys` in [0, rows), keeping their order within a row.
void compress(const std::int32_t* keys, Triplets<const std::int32_t, const double> from,
              Index count, Index rows, Index* starts, Triplets<std::int32_t, double> to);

// Bounds of runs of rows that hold about `each` entries. A row counts as a few entries more.
List<Index> even_runs(std::span<const Term> terms, Index each);

}  // namespace gramian::lowrank
