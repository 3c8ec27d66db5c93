// Dense samples as the columns of a kernel matrix, packed once into strips as wide as a tile.
#pragma once

#include "similarity/band.hpp"

namespace gramian {

class DenseSide {
 public:
  DenseSide(const Kernel& kernel, const Selection& y);

  DenseBand band(const Selection& x) const { return {kernel_, x, origin_}; }
  // Writes the measures of a band against `out.cols` samples from `first` on. That is a multiple of
  // the tile's width, and the rows of `out` have room up to the next one.
  void measure(const DenseBand& x, Index first, Matrix<double> out) const;

 private:
  Matrix<double> strip(Index first) const;
  void expand(const DenseBand& x, Index first, Matrix<double> out) const;

  Kernel kernel_;
  Index depth_;
  Vector origin_;
  Scratch<double> strips_, sizes_;
};

}  // namespace gramian
