// Golub and Kahan's reduction, with one pass over the matrix per step where LAPACK takes two. A
// row's product with the right reflection gives its entry of the next column, so while the row is
// in the cache it can add its share to the product that the next left reflection needs (Howell,
// Demmel, Fulton, Hammarling and Marmol).
//
// Within a panel the trailing matrix stays as it was, less Σ (u yᵀ + s vᵀ).
#include "spectral/bidiagonal.hpp"

#include "core/cancellation.hpp"
#include "simd/tuning.hpp"
#include "spectral/panel.hpp"

namespace gramian {
namespace {

constexpr int kRows = 4;

// One step's pass over the stored matrix. On entry `s` holds the panel's change to A v, and
// `column` its change to column `first`. On return s = tau A v, and `column` is the new column
// `first`.
template <Real T>
struct Pass {
  using V = Vec<T>;
  ConstMatrix<T> a;
  Index first;
  const T* v;
  T tau, *s, *column;

  // Sets z to the product of these rows with their entries of the new column. Each group's products
  // with v run beside the last group's additions to z, so that memory never rests.
  void run(Index begin, Index end, T* z) const {
    const Index left = round_down(first, kLanes<T>), stride = a.row_stride;
    std::fill(z + left, z + a.cols, T{0});
    const T* earlier = a.at(begin, 0);
    V weights[kRows] = {V(0), V(0), V(0), V(0)};
    for (Index count = begin; count <= end; count += kRows) {
      // Going back and forth starts each pass on what the last one left in the cache.
      const Index i = first % 2 ? count : begin + end - kRows - count;
      const T* const rows = count < end ? a.at(i, 0) : earlier;
      V dots[kRows] = {V(0), V(0), V(0), V(0)};
      for (Index j = left; j < a.cols; j += kLanes<T>) {
        const V v_part = load(v + j);
        V sum = load(z + j);
        repeat<kRows>([&](int r) GRAMIAN_INLINE_LAMBDA {
          dots[r] = mul_add(load(rows + r * stride + j), v_part, dots[r]);
          sum = mul_add(load(earlier + r * stride + j), weights[r], sum);
        });
        store(z + j, sum);
      }
      if (count == end) break;
      T sums[kRows];
      store_sums(sums, dots[0], dots[1], dots[2], dots[3]);
      repeat<kRows>([&](int r) GRAMIAN_INLINE_LAMBDA {
        s[i + r] = tau * (sums[r] + s[i + r]);
        column[i + r] = rows[r * stride + first] + column[i + r] - s[i + r];
        // The next pivot row takes no part in z, nor do those above it.
        weights[r] = V(i + r > first ? column[i + r] : 0);
      });
      earlier = rows;
    }
  }

  // Row 0 of `shares` gets z.
  void run(Matrix<T> shares) const {
    const Index begin = round_down(first, kRows), rest = a.cols - first;
    const Index parts = tuning::reduction_parts<T>((a.rows - begin) * rest);
    const Index height = round_up(ceil_div(a.rows - begin, parts), kRows);
    parallel_ranges(
        a.rows - begin, height, parts > 1 ? kParallelWork : 0,
        [&](Index top, Index end) { run(begin + top, begin + end, shares.at(top / height, 0)); });
    for (Index k = 1; begin + k * height < a.rows; ++k)
      add_scaled(shares.at(0, first), shares.at(k, first), rest, T{1});
  }
};

}  // namespace

template <Real T>
void reduce_to_bidiagonal(const PaddedMatrix<T>& padded, double* diagonal, double* superdiagonal,
                          T* left_taus, T* right_taus) {
  const Matrix<T> a = padded.entries, whole = padded.whole;
  const Index m = a.rows, n = a.cols, width = tuning::bidiagonal_panel_width(n);
  // The rows u₀, s₀, u₁, s₁, ... and y₀, v₀, y₁, v₁, ...
  const ScratchMatrix<T> lefts(2 * width, whole.rows), rights(2 * width, whole.cols);
  const ScratchMatrix<T> shares(tuning::reduction_parts<T>(whole.size()), whole.cols);
  const Scratch<T> column(whole.rows, 0), overlaps(2 * width);
  fill<T>(lefts, 0);
  fill<T>(rights, 0);

  // z is the product of the rows below k with their entries of column k.
  T *const x = column.data(), *const z = shares.data;
  copy(a.col(0), column_view(x, m));
  multiply(column_view(z, whole.cols), whole.rows_from(1).transposed(),
           column.column().rows_from(1));
  const auto zeros = [](Index) { return Vec<T>(0); };

  for (Index begin = 0; begin < n; begin += width, checkpoint()) {
    const Index end = std::min(begin + width, n);
    for (Index k = begin; k < end; ++k) {
      const Index held = 2 * (k - begin), first = k + 1;
      T *const u = lefts.at(held, 0), *const s = lefts.at(held + 1, 0);
      T *const y = rights.at(held, 0), *const v = rights.at(held + 1, 0);
      const Reflection<T> left = reflect_from(x, k, whole.rows, u);
      diagonal[k] = left.beta, left_taus[k] = left.tau;
      if (first == n) break;

      subtract_rows(v, entries_of(a.at(k, 0)), rights.top(held), lefts.at(0, k), lefts.row_stride,
                    first);
      for (Index j = round_down(first, kLanes<T>); j < whole.cols; j += kLanes<T>) {
        const Vec<T> row = load(v + j),
                     change = mul_add(load(z + j), Vec<T>(left.scale), row) * left.tau;
        store(y + j, change), store(v + j, row - change);
      }
      const Reflection<T> right = reflect_from(v, first, whole.cols, v);
      superdiagonal[k] = right.beta, right_taus[k] = right.tau;

      dot_rows(overlaps.data(), rights.top(held + 1), v, first);
      subtract_rows(s, zeros, lefts.top(held + 1), overlaps.data(), 1, first);
      subtract_rows(x, zeros, lefts.top(held + 1), rights.at(0, first), rights.row_stride, first);
      Pass<T>{whole, first, v, right.tau, s, x}.run(shares);
      dot_rows(overlaps.data(), lefts.top(held + 2), x, first + 1);
      subtract_rows(z, entries_of(z), rights.top(held + 2), overlaps.data(), 1, first);
    }

    for (Index k = begin; k < std::min(end, n - 1); ++k)
      std::copy(rights.at(2 * (k - begin) + 1, k + 1), rights.at(2 * (k - begin) + 1, n),
                a.at(k, k + 1));
    const Matrix<T> vectors{lefts.data, m, end - begin, 1, 2 * lefts.row_stride};
    for (Index i = begin + 1; i < end; ++i) {
      for (Index j = begin; j < i; ++j) a(i, j) = vectors(i, j - begin);
    }
    copy(vectors.rows_from(end), a.rows_from(end).col_range(begin, end));
    if (end < n)
      subtract_product(a.corner(end), lefts.col_range(end, m).transposed(),
                       rights.col_range(end, n));
  }
}

template void reduce_to_bidiagonal(const PaddedMatrix<float>&, double*, double*, float*, float*);
template void reduce_to_bidiagonal(const PaddedMatrix<double>&, double*, double*, double*, double*);

}  // namespace gramian
