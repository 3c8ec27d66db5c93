// Weights stay for a whole fit in the layout that the register tile reads, so no product packs
// anything, and the weights that one tile of the gradient moves lie side by side.
#pragma once

#include "blas/tile.hpp"
#include "core/vector.hpp"

namespace gramian::network {

// The layout of a matrix that is cut into strips of whole vectors, each contiguous by rows.
template <Real T>
struct Strips {
  Strips(Index height, Index width) : rows(height), cols(width) {
    const Index padded = round_up(cols, kLanes<T>);
    while (edges.back() < padded)
      edges.push_back(edges.back() + strip_width<T>(padded - edges.back()));
  }

  Index count() const { return std::ssize(edges) - 1; }
  Index size() const { return rows * edges.back(); }
  Matrix<T> strip(T* data, Index s) const {
    return as_rows(data + rows * edges[s], rows, edges[s + 1] - edges[s]);
  }
  // Without the padding.
  Range columns(Index s) const { return {edges[s], std::min(edges[s + 1], cols)}; }

  Index rows, cols;
  std::vector<Index> edges{0};
};

template <Real T>
struct SparseRows {
  struct Entry {
    Index column;
    T value;
  };
  List<Index> starts;
  List<Entry> entries;
};

// C = A B, where B and C are one strip wide.
template <Real T>
GRAMIAN_NOINLINE void multiply_strip(Matrix<T> c, ConstMatrix<T> a, ConstMatrix<T> b) {
  with_constant<kTileVectors>(c.cols / kLanes<T>, [&]<int Vectors>() {
    for (Index i = 0; i < c.rows; i += kTileRows) {
      const Index rows = std::min<Index>(kTileRows, c.rows - i);
      Tile<T, Vectors> tile;
      tile.accumulate(a.row_range(i, i + rows), b.data, b.row_stride);
      tile.visit(rows, AllLanes<T>{},
                 [&](Index k, Index j, Vec<T> sum, auto)
                     GRAMIAN_INLINE_LAMBDA { store(c.data + (i + k) * c.row_stride + j, sum); });
    }
  });
}

// The same for the rows of a sparse A from `first` on.
template <Real T>
GRAMIAN_NOINLINE void multiply_strip(Matrix<T> c, const SparseRows<T>& a, Index first,
                                     ConstMatrix<T> b) {
  with_constant<kTileVectors>(c.cols / kLanes<T>, [&]<int Vectors>() {
    for (Index i = 0; i < c.rows; ++i) {
      Vec<T> sums[Vectors];
      repeat<Vectors>([&](int j) { sums[j] = Vec<T>(0); });
      for (Index e = a.starts[first + i], end = a.starts[first + i + 1]; e < end; ++e) {
        const T* const row = b.data + a.entries[e].column * b.row_stride;
        const Vec<T> value(a.entries[e].value);
        repeat<Vectors>(
            [&](int j) { sums[j] = mul_add(value, load(row + j * kLanes<T>), sums[j]); });
      }
      repeat<Vectors>([&](int j) { store(c.at(i, 0) + j * kLanes<T>, sums[j]); });
    }
  });
}

}  // namespace gramian::network
