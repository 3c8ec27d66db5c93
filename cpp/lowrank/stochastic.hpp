// Stochastic gradient descent on U and V together, an entry at a time.
#pragma once

#include "lowrank/entries.hpp"

namespace gramian::lowrank {

struct Side {
  Matrix<double> factor;
  ConstMatrix<double> rates;  // of each coefficient; zero where it may not move
  Values l2;                  // of each column
  Values totals;              // each row's weight, among whose entries its penalty is shared
};

// Visits every entry once, in an order that depends on the seed and the entries alone. Columns
// must not fall within a row.
void stochastic_epoch(const Term& term, const Side& u, const Side& v, double step,
                      std::uint64_t seed);

}  // namespace gramian::lowrank
