// QR of a few columns. The top square ("head") is kept by rows and the rest ("body") by columns.
// One pass over the body applies a reflection and, with the entries still in registers, takes the
// next column's products with all the others: its norm, its couplings and its own update.
#pragma once

#include "blas/vector.hpp"
#include "factor/padded_columns.hpp"
#include "factor/reflection.hpp"
#include "simd/tuning.hpp"

namespace gramian::qr_leaf {

inline constexpr int kWidth = tuning::kQrLeaf;

template <Real T>
using Row = std::array<T, kWidth>;

// Scales column J into its vector v and subtracts v w from the later columns. Returns the products
// of column J + 1 with every column.
template <Real T, int Width, int J>
GRAMIAN_INLINE Row<T> advance(Matrix<T> body, T scale, const Row<T>& w) {
  Vec<T> sums[kWidth], factors[Width];
  GRAMIAN_UNROLL
  for (Vec<T>& sum : sums) sum = Vec<T>(0);
  GRAMIAN_UNROLL
  for (int k = J + 1; k < Width; ++k) factors[k] = Vec<T>(w[k]);
  const Index stride = body.col_stride;
  for (T *row = body.data, *end = row + body.rows; row < end; row += kLanes<T>) {
    Vec<T> x[Width];
    GRAMIAN_UNROLL
    for (int k = 0; k < Width; ++k) {
      x[k] = load(row + k * stride);
      if (k == J) x[k] *= scale;
      if (k > J) x[k] = neg_mul_add(x[J], factors[k], x[k]);
      if (k >= J) store(row + k * stride, x[k]);
    }
    if constexpr (J + 1 < Width) {
      GRAMIAN_UNROLL
      for (int k = 0; k < Width; ++k) sums[k] = mul_add(x[J + 1], x[k], sums[k]);
    }
  }
  Row<T> products{};
  GRAMIAN_UNROLL
  for (int k = 0; k < Width && J + 1 < Width; k += 4) {
    store_sums(&products[k], sums[k], sums[k + 1], sums[k + 2], sums[k + 3]);
  }
  return products;
}

template <Real T>
Row<T> products_with(Matrix<T> body, Index j) {
  Row<T> products{};
  for (Index k = 0; k < body.cols; ++k) products[k] = dot(body.at(0, j), body.at(0, k), body.rows);
  return products;
}

template <Real T>
class Leaf {
 public:
  explicit Leaf(Matrix<T> a) : width_(a.cols), body_(a.rows_from(a.cols)) {
    copy(a.top(width_), head());
    products_ = products_with<T>(body_, 0);
  }

  // Takes step j, and writes its column of the couplings.
  void reflect(Index j, Matrix<T> couplings) {
    const auto h = find_reflection(j);
    Row<T> w;
    for (int k = 0; k < kWidth; ++k) w[k] = mul_add(h.scale, products_[k], head_[j][k]);
    for (Index k = 0; k < j; ++k) couplings(k, j) = w[k];
    couplings(j, j) = 1 / h.tau;

    // Multiplying by `keep` and subtracting v w treats all of a head row alike.
    Row<T> keep;
    for (int k = 0; k < kWidth; ++k) {
      keep[k] = k == j ? 0 : 1;
      w[k] = k < j ? 0 : k == j ? -1 : h.tau * w[k];
    }
    for (Index i = j; i < width_; ++i) {
      const T v = i == j ? 1 : h.scale * head_[i][j];
      for (int k = 0; k < kWidth; ++k) head_[i][k] = neg_mul_add(v, w[k], keep[k] * head_[i][k]);
    }
    diagonal_[j] = h.beta;
    with_constant<kWidth>(width_, [&]<int Width>() GRAMIAN_INLINE_LAMBDA {
      with_constant<Width>(j + 1, [&]<int Next>() GRAMIAN_INLINE_LAMBDA {
        products_ = advance<T, Width, Next - 1>(body_, h.scale, w);
      });
    });
  }

  void write(Matrix<T> v, Matrix<T> r) {
    copy(body_.top(v.rows - width_), v.rows_from(width_));
    for (Index i = 0; i < width_; ++i) {
      for (Index k = 0; k < width_; ++k) {
        v(i, k) = k < i ? head_[i][k] : T(k == i);
        r(i, k) = k > i ? head_[i][k] : 0;
      }
      r(i, i) = diagonal_[i];
    }
  }

 private:
  Matrix<T> head() { return {head_[0], width_, width_, kWidth, 1}; }

  GRAMIAN_INLINE void add_head_products(Index j) {
    for (Index i = j + 1; i < width_; ++i) {
      const T x = head_[i][j];
      for (int k = 0; k < kWidth; ++k) products_[k] = mul_add(x, head_[i][k], products_[k]);
    }
  }

  GRAMIAN_INLINE Reflection<T> find_reflection(Index j) {
    add_head_products(j);
    const auto h = Reflection<T>::of(head_[j][j], products_[j]);
    const T length = std::abs(h.beta);
    const bool moderate = length > kEpsilon<T> && length < 1 / kEpsilon<T>;
    return moderate && products_[j] > 0 ? h : find_reflection_scaled(j);
  }

  // Products with a very long or very short column may leave the floating-point range.
  GRAMIAN_NOINLINE Reflection<T> find_reflection_scaled(Index j) {
    T* const column = body_.at(0, j);
    T largest = max_abs(column, body_.rows);
    for (Index i = j + 1; i < width_; ++i) largest = std::max(largest, std::abs(head_[i][j]));
    if (largest == 0 && products_[j] == 0) return {head_[j][j], 0, 0};

    // No one factor brings a denormal column up to 1.
    const T size = std::max(largest, std::abs(head_[j][j]));
    const T factor = unit_scale(size), rest = unit_scale(size * factor);
    scale(column, body_.rows, factor);
    if (rest != 1) scale(column, body_.rows, rest);
    for (Index i = j; i < width_; ++i) head_[i][j] = head_[i][j] * factor * rest;
    products_ = products_with<T>(body_, j);
    add_head_products(j);
    auto h = Reflection<T>::of(head_[j][j], products_[j]);
    h.beta = h.beta / rest / factor;
    return h;
  }

  alignas(kCacheLine) T head_[kWidth][kWidth] = {};
  Row<T> products_, diagonal_;
  Index width_;
  PaddedColumns<T> body_;
};

template <Real T>
void factor(Matrix<T> a, Matrix<T> r, Matrix<T> couplings) {
  Leaf<T> leaf(a);
  for (Index j = 0; j < a.cols; ++j) leaf.reflect(j, couplings);
  leaf.write(a, r);
}

}  // namespace gramian::qr_leaf
