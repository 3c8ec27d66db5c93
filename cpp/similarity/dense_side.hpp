// Dense samples as the columns of a kernel matrix, packed once into strips as wide as a tile.
#pragma once

#include "similarity/band.hpp"

namespace gramian {

class DenseSide {
 public:
  // Rows that are mostly zeros also list their other entries, since products need only those.
  // The lists of a few rows are interleaved, and padded with zeros to the longest.
  struct Band : DenseBand {
    Band(const DenseSide& side, const Selection& x);

    Scratch<std::int32_t> places;  // of those entries in a slice of a strip; empty without lists
    Scratch<double> values;
    Scratch<Index> starts;  // of each group's share of each slice of the columns
  };

  DenseSide(const Kernel& kernel, const Selection& y);

  Band band(const Selection& x) const { return {*this, x}; }
  // Writes the measures of a band against `out.cols` samples from `first` on. That is a multiple of
  // the tile's width, and the rows of `out` have room up to the next one.
  void measure(const Band& x, Index first, Matrix<double> out) const;

 private:
  bool uses_products() const;
  Matrix<double> strip(Index first) const;

  Kernel kernel_;
  Index depth_;
  Vector origin_;
  Scratch<double> strips_, sizes_;
};

}  // namespace gramian
