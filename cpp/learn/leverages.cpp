// Samples run along the lanes, which they fill however few the penalties are.
//
// Only 1 - leverage matters, so a small leverage needs few digits of its own. Tall data has little
// else, and its projection, which is most of the work, can be in float32.
#include "learn/leverages.hpp"

#include "blas/rows.hpp"
#include "blas/tile.hpp"
#include "core/cancellation.hpp"
#include "learn/lookahead.hpp"

namespace gramian {
namespace {

// Up to this leverage, float32 leaves a slack nine digits, like the other steps of the method.
constexpr double kSmall = 1.0 / 64;
constexpr Index kLeastColumnsForSingle = 16;

// C = A B, or its squared entries, for a B of whole strips. Meanwhile `next` comes into the cache.
template <Real T, bool IsSquared>
void multiply_strips(Matrix<T> c, ConstMatrix<T> a, ConstMatrix<T> b, AnyMatrix next = {}) {
  Lookahead lookahead(next, ceil_div(a.rows, kTileRows) * (b.cols / kTileCols<T>));
  for (Index i = 0; i < a.rows; i += kTileRows) {
    const ConstMatrix<T> rows = a.row_range(i, std::min<Index>(i + kTileRows, a.rows));
    if (i % 256 == 128) checkpoint();
    for (Index j = 0; j < b.cols; j += kTileCols<T>) {
      lookahead.step();
      Tile<T, kTileVectors> tile;
      tile.accumulate(rows, b.data + j, b.row_stride);
      T* const corner = c.at(i, j);
      tile.visit(rows.rows, AllLanes<T>{},
                 [&](Index k, Index at, Vec<T> v, auto) GRAMIAN_INLINE_LAMBDA {
                   store(corner + k * c.row_stride + at, IsSquared ? v * v : v);
                 });
    }
  }
}

// The same product. A tile would be mostly idle on so few rows as the usual three penalties.
template <Real T>
void combine_rows(Matrix<T> c, ConstMatrix<T> a, ConstMatrix<T> b) {
  if (a.rows > 4) return multiply_strips<T, false>(c, a, b);
  with_constant<4>(a.rows, [&]<int Rows>() {
    for (Index j = 0; j < b.cols; j += kTileCols<T>) {
      Vec<T> sums[Rows * kTileVectors];
      repeat<Rows * kTileVectors>([&](int s) { sums[s] = Vec<T>(0); });
      for (Index k = 0; k < b.rows; ++k) {
        const T* const row = b.data + k * b.row_stride + j;
        repeat<Rows * kTileVectors>([&](int s) GRAMIAN_INLINE_LAMBDA {
          const Vec<T> entries = load(row + s % kTileVectors * kLanes<T>);
          sums[s] = mul_add(Vec<T>(a(s / kTileVectors, k)), entries, sums[s]);
        });
      }
      repeat<Rows * kTileVectors>([&](int s) GRAMIAN_INLINE_LAMBDA {
        store(c.at(s / kTileVectors, j + s % kTileVectors * kLanes<T>), sums[s]);
      });
    }
  });
}

// A panel of about 32 kB stays in the L1 cache. A wider one cannot, and should reuse the basis.
Index panel_height(const Samples& x) {
  if (x.is_sparse() || x.cols > 256) return Projection::kRows;
  return round_up(std::clamp<Index>(2048 / x.cols, 48, Projection::kRows), kTileCols<float>);
}

}  // namespace

Leverages::Leverages(const Centred& z, const RidgeFamily& family)
    : z_(z),
      family_(family),
      projection_(z, family.basis),
      height_(panel_height(z.x)),
      // The mean leverage is about columns / rows.
      tries_single_(!z.x.is_sparse() && z.x.cols >= kLeastColumnsForSingle &&
                    double(z.x.cols) < kSmall * double(z.x.rows)),
      coef_(z.x.is_sparse() ? 0 : family.coef.cols, z.x.cols),
      axes_(z.x.is_sparse() ? 0 : family.basis.cols, z.x.cols),
      basis_(tries_single_ ? family.basis.cols : 0, z.x.cols),
      shares_(tries_single_ ? family.diagonals.cols + 1 : 0, family.basis.cols) {
  if (z.x.is_sparse()) return;
  copy<double>(family.basis.transposed(), axes_);
  multiply<double>(coef_, family.coef.transposed(), axes_);
  if (tries_single_) prepare_single();
}

void Leverages::prepare_single() {
  const auto& [basis, diagonals, coef, base] = family_;
  const Scratch<double> roots(basis.cols), row(basis.cols);
  for (Index k = 0; k < basis.cols; ++k) {
    const double most = max_abs(diagonals.at(k, 0), diagonals.cols);
    roots[k] = std::sqrt(most);
    shares_(0, k) = 1;
    for (Index a = 0; a < diagonals.cols; ++a)
      shares_(a + 1, k) = most > 0 ? float(1 - diagonals(k, a) / most) : 1;
  }
  if (z_.x.weights) unit_ = max_abs(z_.x.weights, z_.x.rows);
  for (Index j = 0; j < basis.rows; ++j) {
    for (Index k = 0; k < basis.cols; ++k) row[k] = basis(j, k) * roots[k];
    const double length = norm(row.data(), basis.cols);
    for (Index k = 0; k < basis.cols; ++k) basis_(k, j) = length > 0 ? float(row[k] / length) : 0;
    scales_.push_back(length * std::sqrt(unit_));
  }
}

void Leverages::find(Index first, const double* weights, Matrix<double> fitted,
                     Matrix<double> leverages) const {
  const Samples& x = z_.x;
  if (x.is_sparse()) return find_sparse(first, fitted, leverages);
  const Index end = std::min(first + height_, x.rows);
  const ScratchMatrix<double> panel(x.cols, height_);
  if (end - first < height_) fill<double>(panel, 0);
  z_.load(first, panel.left(end - first).transposed());
  combine_rows<double>(fitted, coef_, panel);

  const AnyMatrix next = x.dense.row_range(end, std::min(end + height_, x.rows));
  if (tries_single_ && find_in_single(panel, weights, next, leverages)) return;
  const ScratchMatrix<double> squares(family_.basis.cols, height_);
  multiply_strips<double, true>(squares, axes_, panel, next);
  combine_rows<double>(leverages, family_.diagonals.transposed(), squares);
}

// Gives up unless every leverage is small, and the squared rows of U too: they are what the
// leverages would be if no sum cancelled, and so they set the rounding.
bool Leverages::find_in_single(ConstMatrix<double> panel, const double* weights, AnyMatrix next,
                               Matrix<double> leverages) const {
  const Index n = height_;
  const auto are_small = [&, limit = kSmall * unit_](const float* sizes) {
    Index count = 0;
    for (Index i = 0; i < n; ++i) count += weights[i] * double(sizes[i]) < limit;
    return count == n;
  };
  const ScratchMatrix<float> u(panel.rows, n), squares(basis_.rows, n), sums(shares_.rows, n);
  for (Index j = 0; j < panel.rows; ++j) {
    const double *const from = panel.at(j, 0), factor = scales_[j];
    float* const to = u.at(j, 0);
    for (Index i = 0; i < n; ++i) to[i] = float(from[i] * factor);
  }
  for (Index i = 0; i < n; i += kLanes<float>) {
    Vec<float> size(0);
    for (Index j = 0; j < u.rows; ++j) size = mul_add(load(u.at(j, i)), load(u.at(j, i)), size);
    store(sums.at(0, i), size);
  }
  if (!are_small(sums.at(0, 0))) return false;

  multiply_strips<float, true>(squares, basis_, u, next);
  combine_rows<float>(sums, shares_, squares);
  if (!are_small(sums.at(0, 0))) return false;
  for (Index a = 0; a < leverages.rows; ++a) {
    const float *const bound = sums.at(0, 0), *const taken = sums.at(a + 1, 0);
    double *const to = leverages.at(a, 0), factor = 1 / unit_;
    for (Index i = 0; i < n; ++i) to[i] = (double(bound[i]) - double(taken[i])) * factor;
  }
  return true;
}

void Leverages::find_sparse(Index first, Matrix<double> fitted, Matrix<double> leverages) const {
  const Index count = std::min(height_, z_.x.rows - first);
  const ScratchMatrix<double> t(count, family_.basis.cols);
  projection_.apply(first, t);
  multiply<double>(fitted.left(count).transposed(), t, family_.coef);
  for (Index i = 0; i < count; ++i) {
    for_each_vector<double>(0, t.cols, [&](Index j, auto lanes) {
      const Vec<double> v = lanes.load(t.at(i, j));
      lanes.store(t.at(i, j), v * v);
    });
  }
  multiply<double>(leverages.left(count).transposed(), t, family_.diagonals);
}

}  // namespace gramian
