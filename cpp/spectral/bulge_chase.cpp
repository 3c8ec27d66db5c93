// Clearing a row fills the blocks that its reflection touches. Only the first row of each bulge is
// cleared in turn, down the band; the next sweeps meet the rest (Lang).
#include "spectral/bulge_chase.hpp"

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "core/workspace.hpp"
#include "spectral/panel.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kBandWidth, kStep = kLanes<double>, kVectors = kWidth / kStep;
// A row holds a block to the left of its diagonal and two to the right.
constexpr Index kStride = 3 * kWidth;

struct Row {
  alignas(kCacheLine) double entries[kWidth];

  V part(Index k) const { return load(entries + k * kStep); }
};

struct Reflector : Row {
  double tau, beta;

  explicit GRAMIAN_INLINE Reflector(const double* x) {
    const auto h = reflect_from(x, 0, kWidth, entries);
    tau = h.tau, beta = h.beta;
  }
};

// A square block of the band.
struct Block {
  double* data;

  double* row(Index i) const { return data + i * kStride; }

  // factor × vᵀ B
  GRAMIAN_INLINE Row combine_rows(const Row& v, double factor) const {
    V even[kVectors] = {}, odd[kVectors] = {};
    for (Index i = 0; i < kWidth; i += 2) {
      repeat<kVectors>([&](int k) {
        even[k] = mul_add(V(v.entries[i]), load(row(i) + k * kStep), even[k]);
        odd[k] = mul_add(V(v.entries[i + 1]), load(row(i + 1) + k * kStep), odd[k]);
      });
    }
    Row sum;
    repeat<kVectors>([&](int k) { store(sum.entries + k * kStep, (even[k] + odd[k]) * factor); });
    return sum;
  }
  // B v
  GRAMIAN_INLINE Row combine_columns(const Row& v) const {
    Row dots;
    dot_rows<double>(dots.entries, {data, kWidth, kWidth, kStride, 1}, v.entries, 0);
    return dots;
  }
  // B -= a bᵀ + c dᵀ
  GRAMIAN_INLINE void subtract(const Row& a, const Row& b, const Row& c, const Row& d) const {
    for (Index i = 0; i < kWidth; ++i) {
      const V first(a.entries[i]), second(c.entries[i]);
      repeat<kVectors>([&](int k) {
        double* const at = row(i) + k * kStep;
        store(at, neg_mul_add(second, d.part(k), neg_mul_add(first, b.part(k), load(at))));
      });
    }
  }
};

GRAMIAN_INLINE double dot(const Row& a, const Row& b) {
  return gramian::dot(a.entries, b.entries, kWidth);
}

// x = factor (x - share y)
GRAMIAN_INLINE void adjust(Row& x, double factor, double share, const Row& y) {
  repeat<kVectors>([&](int k) {
    store(x.entries + k * kStep, neg_mul_add(V(share), y.part(k), x.part(k)) * factor);
  });
}

GRAMIAN_INLINE void clear_row(double* row, double first) {
  std::fill_n(row, kWidth, 0.0);
  row[0] = first;
}

// D ← H D H
void reflect_symmetric(Block d, const Reflector& h) {
  // The last column has come from the block to the right, which keeps no mirror image.
  for (Index i = 0; i + 1 < kWidth; ++i) d.row(kWidth - 1)[i] = d.row(i)[kWidth - 1];
  Row w = d.combine_rows(h, h.tau);
  adjust(w, 1, h.tau / 2 * dot(w, h), h);
  d.subtract(h, w, w, h);
}

// D ← G D H, where G, which is returned, clears the first column.
Reflector reflect_and_clear_column(Block d, const Reflector& h) {
  Row s = d.combine_columns(h), column;
  for (Index i = 0; i < kWidth; ++i) column.entries[i] = d.row(i)[0] - (s.entries[i] *= h.tau);
  const Reflector g(column.entries);
  Row y = d.combine_rows(g, 1);
  adjust(y, g.tau, dot(g, s), h);
  d.subtract(s, h, g, y);
  for (Index i = 0; i < kWidth; ++i) d.row(i)[0] = i == 0 ? g.beta : 0;
  return g;
}

// E ← G E H, where H, which is returned, clears the first row.
Reflector reflect_and_clear_row(Block e, const Reflector& g) {
  const Row y = e.combine_rows(g, g.tau);
  Row first;
  for (Index j = 0; j < kWidth; ++j) first.entries[j] = e.data[j] - y.entries[j];
  const Reflector h(first.entries);
  Row s = e.combine_columns(h);
  adjust(s, h.tau, dot(y, h), g);
  e.subtract(g, y, s, h);
  clear_row(e.data, h.beta);
  return h;
}

}  // namespace

void narrow_band(AnyMatrix a, bool is_symmetric, double* diagonal, double* offdiagonal) {
  // Zeros beyond the end make every block whole.
  const Index n = a.cols, padded = n + 2 * kWidth;
  const Scratch<double> room((padded + 1) * (kStride + 1), 0);
  const Matrix<double> band{room.data() + kWidth, padded, padded, kStride, 1};
  for (Index i = 0; i < n; ++i) {
    const Index count = std::min(kWidth + 1, n - i);
    copy(a.block(i, i, 1, count), band.block(i, i, 1, count));
    for (Index j = i + 1; is_symmetric && j < i + count; ++j) band(j, i) = band(i, j);
  }

  for (Index row = 0; row < n; ++row) {
    Reflector right(band.at(row, row + 1));
    diagonal[row] = band(row, row), offdiagonal[row] = right.beta;
    for (Index top = row + 1; top < n; top += kWidth) {
      const Block d{band.at(top, top)};
      if (is_symmetric) reflect_symmetric(d, right);
      right = reflect_and_clear_row({d.data + kWidth},
                                    is_symmetric ? right : reflect_and_clear_column(d, right));
    }
    if (row % 64 == 0) checkpoint();
  }
}

}  // namespace gramian
