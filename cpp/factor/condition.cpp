#include "factor/condition.hpp"

#include <numeric>

#include "blas/rows.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/random.hpp"

namespace gramian {
namespace {

// The column scales that, with suitable row scales, bring the exponents of the nonzero entries
// nearest to zero in the least-squares sense (Curtis and Reid). Unlike scaling by largest entries,
// this undoes any choice of units, also in a matrix with many zeros.
template <Real T>
void scale_by_means(AnyMatrix a, std::span<T> scales) {
  const Index n = a.cols;
  const Scratch<double> shifts(n, 0), sums(n), counts(n), exponents(n);
  double change = 1;
  for (int sweep = 0; sweep < 50 && change > 0.1; ++sweep, checkpoint()) {
    fill(sums.column(), 0);
    fill(counts.column(), 0);
    visit_rows<double>(a, 0, a.rows, [&](Index, const double* row) {
      double count = 0;
      for (Index j = 0; j < n; ++j) {
        const int exponent = int(std::bit_cast<std::uint64_t>(row[j]) >> 52 & 0x7ff) - 1023;
        exponents[j] = row[j] != 0 ? exponent + shifts[j] : 0;
        count += row[j] != 0;
      }
      const double mean =
          std::accumulate(exponents.begin(), exponents.end(), 0.0) / std::max(count, 1.0);
      for (Index j = 0; j < n; ++j) {
        sums[j] += row[j] != 0 ? exponents[j] - mean : 0;
        counts[j] += row[j] != 0;
      }
    });
    for (Index j = 0; j < n; ++j) shifts[j] -= sums[j] /= std::max(counts[j], 1.0);
    change = max_abs(sums.data(), n);
  }
  constexpr double kMost = std::numeric_limits<T>::max_exponent - 2;
  for (Index j = 0; j < n; ++j)
    scales[j] = std::ldexp(T{1}, int(std::clamp(shifts[j], -kMost, kMost)));
}

}  // namespace

template <Real T>
T estimate_norm(Index n, Operator<T> m) {
  const Scratch<T> x(n, T(1) / T(n)), other(n);
  const auto image_norm = [&](const Scratch<T>& v) {
    m(v.column(), Transpose::no);
    const T sum = sum_abs(v.data(), n);
    return std::isnan(sum) ? std::numeric_limits<T>::infinity() : sum;
  };

  // Equal entries are the best start for a matrix of one sign, and blind to some others.
  for (Index i = 0; i < n; ++i) other[i] = probe_entry<T>(i);
  scale(other.data(), n, 1 / sum_abs(other.data(), n));
  T estimate = image_norm(x);
  if (const T value = image_norm(other); value > estimate) {
    estimate = value;
    copy(other.column(), x.column());
  }

  // Climb from corner to corner of the unit ball, along the gradient.
  for (Index step = 0, corner = -1; step < 4; ++step) {
    for (T& entry : x) entry = std::copysign(T{1}, entry);
    m(x.column(), Transpose::yes);
    const Index steepest = argmax_abs(x.data(), n);
    if (steepest == std::exchange(corner, steepest)) break;
    fill(x.column(), 0);
    x[corner] = 1;
    const T value = image_norm(x);
    if (value <= estimate) break;
    estimate = value;
  }
  return estimate;
}

template <Real T>
Equilibration<T>::Equilibration(AnyMatrix a, First first) : rows(a.rows), cols(a.cols, 1) {
  const Index n = a.cols;
  const Scratch<T> largest(n, 0), sums(n, 0), scaled(n);
  const auto measure_columns = [&](const T* row) {
    for (Index j = 0; j < n; ++j) {
      largest[j] = std::max(largest[j], std::abs(row[j]));
      sums[j] += std::abs(row[j]);
    }
  };
  const auto scale_columns = [&] {
    for (Index j = 0; j < n; ++j) {
      lost_a_column |= largest[j] < kSafeMin<T>;
      const T factor = unit_scale(std::exchange(largest[j], 0));
      cols[j] *= factor;
      sums[j] *= factor;
    }
  };

  if (first == First::means) scale_by_means<T>(a, cols);
  if (first == First::cols) {
    visit_rows<T>(a, 0, a.rows, [&](Index, const T* row) { measure_columns(row); });
    scale_columns();
    fill(sums.column(), 0);
  }
  visit_rows<T>(a, 0, a.rows, [&](Index i, const T* row) {
    for (Index j = 0; j < n; ++j) scaled[j] = row[j] * cols[j];
    rows[i] = unit_scale(max_abs(scaled.data(), n));
    scale(scaled.data(), n, rows[i]);
    measure_columns(scaled.data());
  });
  scale_columns();
  norm = max_abs(sums.data(), n);
}

template <Real T>
T scaled_rcond(AnyMatrix a, Operator<T> inverse) {
  using First = typename Equilibration<T>::First;
  T best = 0;
  for (const First first : {First::rows, First::cols, First::means}) {
    const Equilibration<T> scales(a, first);
    const T inverse_norm = estimate_norm<T>(a.rows, [&](Matrix<T> x, Transpose transpose) {
      const bool plain = transpose == Transpose::no;
      for (Index i = 0; i < x.rows; ++i) x(i, 0) /= (plain ? scales.rows : scales.cols)[i];
      inverse(x, transpose);
      for (Index i = 0; i < x.rows; ++i) x(i, 0) /= (plain ? scales.cols : scales.rows)[i];
    });
    // A singular matrix shows an rcond of up to about eps, so later tries must do clearly better.
    const T rcond = 1 / inverse_norm / scales.norm;
    if (first == First::rows || rcond > 16 * kEpsilon<T>) best = rcond;
    if (best >= kEpsilon<T>) break;
  }
  return best;
}

template <Real T>
T smallest_singular_value(Triangle<T> t, std::span<T> vector) {
  const Index n = t.size();
  for (Index i = 0; i < n; ++i) vector[i] = probe_entry<T>(i);
  T growth = 1;
  for (int step = 0; step < 4; ++step) {
    solve(t, column_view(vector.data(), n), step % 2 ? Transpose::no : Transpose::yes);
    growth = norm(vector.data(), n);
    if (!(growth <= kLargest<T>)) return 0;
    scale(vector.data(), n, 1 / growth);
  }
  return 1 / growth;
}

#define GRAMIAN_INSTANTIATE(T)                     \
  template struct Equilibration<T>;                \
  template T estimate_norm(Index, Operator<T>);    \
  template T scaled_rcond(AnyMatrix, Operator<T>); \
  template T smallest_singular_value(Triangle<T>, std::span<T>);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
