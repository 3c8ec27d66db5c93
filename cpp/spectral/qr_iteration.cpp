#include "spectral/qr_iteration.hpp"

#include "core/cancellation.hpp"
#include "spectral/rotation.hpp"

namespace gramian {
namespace {

constexpr double kEps = kEpsilon<double>, kTiny = 1e-150;

// Chases a bulge from `first` to `last`, with Wilkinson's shift.
template <Real T>
void sweep_tridiagonal(double* d, double* e, Index first, Index last, Matrix<T> basis) {
  const double lean = (d[last - 1] - d[last]) / (2 * e[last - 1]);
  double g =
      d[first] - d[last] + e[last - 1] / (lean + std::copysign(Rotation::of(lean, 1).length, lean));
  double owed = 0;  // to the next diagonal entry
  Rotation turn{1, 1, 0};
  for (Index i = first; i < last; ++i) {
    const double coupling = turn.cosine * e[i];
    turn = Rotation::of(g, turn.sine * e[i]);
    if (i > first) e[i - 1] = turn.length;
    d[i] -= owed;
    if (turn.length == 0) return void(e[i] = coupling);
    const double r = mul_add(d[i + 1] - d[i], turn.sine, 2 * turn.cosine * coupling);
    d[i] += owed = turn.sine * r;
    g = mul_add(turn.cosine, r, -coupling);
    turn.apply(basis, i, i + 1);
  }
  d[last] -= owed;
  e[last - 1] = g;
}

// Of the triangle [f g; 0 h].
double smaller_singular_value(double f, double g, double h) {
  const double twice_larger = Rotation::of(f + h, g).length + Rotation::of(f - h, g).length;
  return 2 * std::abs(f) / twice_larger * std::abs(h);
}

template <Real T>
void sweep_bidiagonal(double* d, double* e, Index first, Index last, double shift, Matrix<T> left,
                      Matrix<T> right) {
  double f = (std::abs(d[first]) - shift) * (std::copysign(1.0, d[first]) + shift / d[first]);
  double g = e[first];
  for (Index i = first; i < last; ++i) {
    const Rotation columns = Rotation::of(f, g);
    if (i > first) e[i - 1] = columns.length;
    const Rotation rows =
        Rotation::of(mul_add(columns.cosine, d[i], columns.sine * e[i]), columns.sine * d[i + 1]);
    const double above = neg_mul_add(columns.sine, d[i], columns.cosine * e[i]),
                 below = columns.cosine * d[i + 1];
    d[i] = rows.length;
    f = mul_add(rows.cosine, above, rows.sine * below);
    d[i + 1] = neg_mul_add(rows.sine, above, rows.cosine * below);
    if (i + 1 < last) g = rows.sine * e[i + 1], e[i + 1] *= rows.cosine;
    columns.apply(right, i, i + 1);
    rows.apply(left, i, i + 1);
  }
  e[last - 1] = f;
}

// Without a shift there is nothing to subtract, so no entry loses a digit (Demmel and Kahan).
template <Real T>
void sweep_without_shift(double* d, double* e, Index first, Index last, Matrix<T> left,
                         Matrix<T> right) {
  Rotation columns{1, 0, 0}, rows{1, 0, 0};
  for (Index i = first; i < last; ++i) {
    columns = Rotation::of(d[i] * columns.cosine, e[i]);
    if (i > first) e[i - 1] = rows.sine * columns.length;
    rows = Rotation::of(rows.cosine * columns.length, d[i + 1] * columns.sine);
    d[i] = rows.length;
    columns.apply(right, i, i + 1);
    rows.apply(left, i, i + 1);
  }
  const double end = d[last] * columns.cosine;
  d[last] = end * rows.cosine;
  e[last - 1] = end * rows.sine;
}

}  // namespace

template <Real T>
bool iterate_tridiagonal(std::span<double> d, double* e, Matrix<T> basis, Index patience) {
  const auto is_negligible = [&](Index i) {
    return e[i] * e[i] <= kEps * kEps / 4 * std::abs(d[i] * d[i + 1]) + kTiny * kTiny;
  };
  Index sweeps = patience * std::ssize(d);
  for (Index last = std::ssize(d) - 1; last > 0;) {
    Index first = last;
    while (first > 0 && !is_negligible(first - 1)) --first;
    if (first > 0) e[first - 1] = 0;
    if (first == last) {
      if (--last % 256 == 255) checkpoint();
      continue;
    }
    if (--sweeps < 0) return false;
    sweep_tridiagonal(d.data(), e, first, last, basis);
  }
  return true;
}

template <Real T>
bool iterate_bidiagonal(std::span<double> d, double* e, Matrix<T> left, Matrix<T> right,
                        Index patience) {
  const Index n = std::ssize(d);
  double spare = right.rows > n && n > 0 ? e[n - 1] : 0;
  for (Index i = n - 1; i >= 0 && spare != 0; --i) {
    const Rotation turn = Rotation::of(d[i], spare);
    d[i] = turn.length;
    if (i > 0) spare = -turn.sine * e[i - 1], e[i - 1] *= turn.cosine;
    turn.apply(right, i, n);
  }

  Index sweeps = patience * n;
  for (Index last = n - 1; last > 0;) {
    // Going up from the bottom, `least` follows the smallest singular value of the block so far.
    Index first = last;
    double bound = std::abs(d[last]), least = bound, most = bound;
    for (; first > 0 && std::abs(e[first - 1]) > 2 * kEps * bound + kTiny; --first) {
      const double coupling = std::abs(e[first - 1]), entry = std::abs(d[first - 1]);
      bound = entry * (bound / (bound + coupling));
      least = std::min(least, bound), most = std::max({most, entry, coupling});
    }
    if (first > 0) e[first - 1] = 0;
    if (first == last) {
      --last;
      continue;
    }
    if (--sweeps < 0) return false;
    // A shift costs the smallest value as many digits as it lies below the largest.
    if (least < 1e-4 * most) {
      sweep_without_shift(d.data(), e, first, last, left, right);
    } else {
      const double shift = smaller_singular_value(d[last - 1], e[last - 1], d[last]);
      sweep_bidiagonal(d.data(), e, first, last, shift, left, right);
    }
  }
  for (Index i = 0; i < n; ++i) {
    if (d[i] < 0) scale(right.at(i, 0), right.cols, T{-1});
    d[i] = std::abs(d[i]);
  }
  return true;
}

#define GRAMIAN_INSTANTIATE(T)                                                     \
  template bool iterate_tridiagonal(std::span<double>, double*, Matrix<T>, Index); \
  template bool iterate_bidiagonal(std::span<double>, double*, Matrix<T>, Matrix<T>, Index);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
