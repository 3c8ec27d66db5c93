#include "spectral/svd.hpp"

#include "factor/qr.hpp"
#include "factor/tall_qr.hpp"
#include "spectral/bidiagonal.hpp"
#include "spectral/bisection.hpp"
#include "spectral/divide.hpp"
#include "spectral/ordering.hpp"
#include "spectral/qr_iteration.hpp"
#include "spectral/signs.hpp"
#include "spectral/two_stage.hpp"

namespace gramian {
namespace {

// Beyond this, the QR algorithm's vectors take longer than all the rest.
constexpr Index kLargestGraded = 100;
constexpr Index kSmallestTwoStage = 600;

// Bisection takes a value that is too small to square for zero. The QR algorithm does not.
void restore_tiny_values(Values d, const double* e, std::span<double> values) {
  const Index n = std::ssize(d);
  if (values.back() > 0 || n > kLargestGraded || std::ranges::count(d, 0.0) > 0) return;
  const Scratch<double> found(n), couplings(n);
  std::copy_n(d.data(), n, found.data());
  std::copy_n(e, n, couplings.data());
  if (!iterate_bidiagonal<double>(found, couplings.data(), {}, {}, kPatience)) return;
  std::sort(found.begin(), found.end(), std::greater());
  for (Index k = n - 1; k >= 0 && values[k] == 0; --k) values[k] = found[k];
}

// Divide and conquer is accurate only beside the largest value, so bisection redoes the small ones.
void find_values(Values d, const double* e, std::span<double> values) {
  std::copy(d.begin(), d.end(), values.begin());
  bidiagonal_singular_values(values, e);
  std::sort(values.begin(), values.end(), std::greater());
  const Index large =
      std::count_if(values.begin(), values.end(), [&](double s) { return s >= 1e-3 * values[0]; });
  bisect_smallest(d, e, values.subspan(large));
  restore_tiny_values(d, e, values);
  for (Index k = large; k < std::ssize(values); ++k) values[k] = std::min(values[k], values[k - 1]);
}

template <Real T>
void find_vectors(std::span<double> d, const double* e, Matrix<T> u, std::span<double> values,
                  Matrix<T> v) {
  const Index n = std::ssize(d);
  const auto by_size = [](double x, double y) { return std::abs(x) < std::abs(y); };
  const auto [least, most] = std::ranges::minmax(d, by_size);
  const bool is_graded = n <= kLargestGraded && by_size(least, std::sqrt(kEpsilon<T>) * most);
  const ScratchMatrix<T> left(n, n), right(n, n);
  const auto lend = [&](Matrix<T> result) {
    return (result.is_column_major() ? result.transposed() : result).block(0, 0, n, n);
  };
  bidiagonal_singular_vectors<T>(d, e, {left, lend(u)}, {right, lend(v)}, is_graded);
  const Scratch<Index> order(n);
  rank_by(d, true, order);
  for (Index k = 0; k < n; ++k) values[k] = d[order[k]];
  rows_to_columns<T>(right, order, v);
  rows_to_columns<T>(left, order, u.top(n).left(n));
  fill(u.top(n).cols_from(n), 0);
  fill(u.rows_from(n).left(n), 0);
  set_identity(u.corner(n));
}

// For a matrix that is not wide.
template <Real T>
bool decompose(AnyMatrix a, Matrix<T> u, double* values, Matrix<T> v) {
  const Index n = a.cols;
  const PaddedMatrix<T> work(a.rows, n);
  const std::optional<T> factor = work.load(a, Part::all);
  if (!factor) return false;
  const Scratch<double> d(n), e(n, 0);
  const Scratch<T> left_taus(n), right_taus(n);
  if (u.empty() && n >= kSmallestTwoStage) {
    bidiagonalize_by_band(work.entries, d.data(), e.data());
  } else {
    reduce_to_bidiagonal(work, d.data(), e.data(), left_taus.data(), right_taus.data());
  }
  const std::span<double> found(values, n);
  u.empty() ? find_values(d, e.data(), found) : find_vectors(d, e.data(), u, found, v);
  for (double& value : found) value /= *factor;
  if (u.empty()) return true;

  const auto apply_q = [&] { apply_packed_q<T>(work.entries, left_taus, u, Transpose::no); };
  const auto apply_p = [&] {
    if (n > 2)
      apply_packed_q<T>(work.entries.top(n).cols_from(1).transposed(), right_taus.first(n - 2),
                        v.rows_from(1), Transpose::no);
  };
  // Side by side, they need no barriers.
  const bool in_pairs = n > 40 && available_threads() == 2 && 4 * u.size() < 5 * v.size();
  parallel_for(2, in_pairs ? kParallelWork : 0, [&](Index side) { side ? apply_p() : apply_q(); });
  orient(v, u);
  return true;
}

// A = QR first, which is all matrix products and leaves a small square.
template <Real T>
bool decompose_tall(AnyMatrix a, Matrix<T> u, double* values, Matrix<T> v) {
  const Index n = a.cols;
  const ScratchMatrix<T> r(n, n), turn(u.empty() ? 0 : n, n);
  u.empty() ? reduce_rows<T>(a, r) : factor_qr_explicitly<T>(a, u, r);
  // R can overflow where A does not.
  if (!decompose<T>(r.view(), turn, values, v)) return is_finite(a) && decompose(a, u, values, v);
  parallel_ranges(u.rows, 256, 2.0 * double(u.size()) * double(n + 16),
                  [&](Index begin, Index end) {
                    const ScratchMatrix<T> band(end - begin, n);
                    copy<T>(u.row_range(begin, end), band);
                    multiply<T>(u.row_range(begin, end), band, turn);
                  });
  return true;
}

}  // namespace

template <Real T>
bool svd(AnyMatrix a, Matrix<T> u, double* values, Matrix<T> v) {
  if (a.size() == 0) return set_identity(u), set_identity(v), true;
  const bool is_wide = a.cols > a.rows;
  if (is_wide) a = a.transposed(), std::swap(u, v);
  const bool is_tall = 2 * a.rows > 3 * a.cols && a.rows > 32 && u.cols <= a.cols;
  if (!(is_tall ? decompose_tall(a, u, values, v) : decompose(a, u, values, v))) return false;
  if (is_wide && !u.empty()) orient(u, v);
  return true;
}

template bool svd(AnyMatrix, Matrix<float>, double*, Matrix<float>);
template bool svd(AnyMatrix, Matrix<double>, double*, Matrix<double>);

}  // namespace gramian
