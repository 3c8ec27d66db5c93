// Observed entries and factors from Python.
#pragma once

#include "bindings/samples.hpp"
#include "lowrank/entries.hpp"

namespace gramian::bindings {

// A view of a float64 matrix with contiguous rows. A `cols` of -1 accepts any width.
ConstMatrix<double> factor_view(py::handle array, Index cols = -1);
Matrix<double> writable_factor(py::handle array, Index cols = -1);

// Entries in compressed rows, checked once and then used by many calls.
class CompressedEntries {
 public:
  CompressedEntries(const Contiguous<std::int32_t>& rows, const Contiguous<std::int32_t>& columns,
                    const Doubles& values, const std::optional<Doubles>& weights, Index height,
                    Index width);

  // Within each of its rows, the columns do not fall.
  CompressedEntries transposed() const;
  lowrank::Entries view() const;

  Index cols;
  Indices starts;
  Contiguous<std::int32_t> columns;
  Doubles values;
  std::optional<Doubles> weights;
};

}  // namespace gramian::bindings
