#include "iterative/truncated.hpp"

#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "factor/tall_qr.hpp"
#include "iterative/adapters.hpp"
#include "iterative/basis.hpp"
#include "iterative/pieces.hpp"
#include "spectral/signs.hpp"
#include "spectral/svd.hpp"

namespace gramian {
namespace {

// The steps without progress after which the power method has reached its rounding.
constexpr Index kStalled = 20;

// The side on which A is tall.
Transpose tall_side(const LinearOperator& a) {
  return a.rows >= a.cols ? Transpose::no : Transpose::yes;
}

// The leading triplets of A on the span of `basis`. The values come from A itself, not from its
// square, and the long vectors are orthonormal whatever the rank. `image` is storage for A basis.
void project(LinearOperator& a, ConstMatrix<double> basis, Matrix<double> image, Matrix<double> u,
             double* values, Matrix<double> v) {
  const Transpose t = tall_side(a);
  const Matrix<double> tall = t == Transpose::no ? u : v, narrow = t == Transpose::no ? v : u;
  const Index width = basis.cols, k = u.cols;
  a.apply_block(t, basis, image);
  const ScratchMatrix<double> turn(width, width), whole(width > k ? image.rows : 0, width);
  const Scratch<double> all(width);
  if (!svd<double>(image, width > k ? whole.view() : tall, all.data(), turn)) throw NotFinite{};
  if (width > k) copy(whole.left(k), tall);
  std::copy_n(all.data(), k, values);
  multiply(narrow, basis, turn.left(k));
  orient(v, u);
}

// Only the short side is orthonormalized. Its columns then fall in size, and rounding in the small
// ones lies along the large ones, which the next QR removes.
//
// With `in_single`, gives up unless the first `k` values are near enough to each other, and to 1,
// for float32 to hold them. Its error in the subspace then reaches the values only squared.
bool find_subspace(LinearOperator& a, Index k, Index power_steps, std::uint64_t seed,
                   bool in_single, Matrix<double> image, Matrix<double> basis) {
  const Transpose t = tall_side(a);
  const auto apply = [&](Transpose side, ConstMatrix<double> x, Matrix<double> y) {
    in_single ? a.apply_block_in_single(side, x, y) : a.apply_block(side, x, y);
  };
  const Index width = basis.cols;
  const ScratchMatrix<double> sketch(basis.rows, width), r(width, width);
  fill_random(image, seed);
  for (Index step = 0;; ++step) {
    apply(opposite(t), image, sketch);
    factor_qr_explicitly<double>(sketch.view(), basis, r);
    if (!is_finite(r.view())) return false;
    // After the first step, the diagonal of R follows the squares of the values.
    const auto value = [&](Index j) { return std::pow(std::abs(r(j, j)), step ? 0.5 : 1); };
    if (in_single && !(value(0) > 1e-10 && value(0) < 1e10 && value(k - 1) > 1e-3 * value(0)))
      return false;
    if (step == power_steps) return true;
    checkpoint();
    // A sketch that has converged as far as float32 goes is worth a last step in float64.
    if (step + 1 == power_steps && std::pow(value(width - 1) / value(k - 1), 2 * step + 3) < 1e-5)
      in_single = false;
    apply(t, basis, image);
    if (const double size = std::abs(r(0, 0)); size < 1e-100 || size > 1e100) {
      double largest = 0;
      for (Index i = 0; i < image.rows; ++i)
        largest = std::max(largest, max_abs(image.at(i, 0), width));
      for (Index i = 0; i < image.rows; ++i) scale(image.at(i, 0), width, unit_scale(largest));
    }
  }
}

}  // namespace

Found truncated_eigh(LinearOperator& a, const EigenSettings& settings, std::span<double> values,
                     Matrix<double> vectors) {
  Rescaled safe(a);
  const Found found = find_eigenpairs(safe, settings, values, vectors);
  for (double& value : values.first(found.count)) value /= safe.factor();
  if (found.count) orient(vectors.left(found.count), {});
  return found;
}

Found truncated_svd(LinearOperator& a, EigenSettings settings, Matrix<double> u, double* values,
                    Matrix<double> v) {
  Rescaled safe(a);
  GramOperator gram(safe, tall_side(a));
  settings.keeps_small_values = true;
  const ScratchMatrix<double> basis(gram.rows, u.cols);
  const Found found = find_eigenpairs(gram, settings, {values, std::size_t(u.cols)}, basis);
  if (const Index k = found.count) {
    const ScratchMatrix<double> image(std::max(a.rows, a.cols), k);
    project(a, basis.left(k), image, u.left(k), values, v.left(k));
  }
  return found;
}

void randomized_svd(LinearOperator& a, Index width, Index power_steps, std::uint64_t seed,
                    Matrix<double> u, double* values, Matrix<double> v) {
  const Transpose t = tall_side(a);
  const ScratchMatrix<double> image(a.height(t), width), basis(a.width(t), width);
  const auto find = [&](bool in_single) {
    return find_subspace(a, u.cols, power_steps, seed, in_single, image, basis);
  };
  if (!(a.is_single() && find(true)) && !find(false)) throw NotFinite{};
  project(a, basis, image, u, values, v);
}

Found power_iteration(LinearOperator& a, double shift, double blur, const EigenSettings& settings,
                      std::span<double> values, Matrix<double> vectors) {
  Rescaled safe(a);
  shift *= safe.factor(), blur /= safe.factor();
  const Index n = a.rows, k = std::ssize(values);
  const ScratchMatrix<double> space(k, n);
  const Scratch<double> image(n);
  double* const w = image.data();
  double size = std::abs(shift);
  // The parts of a split value drift apart slowly, which is not worth waiting for.
  const double progress = blur > 0 ? 0.5 : 0.99;

  const auto converge = [&](Index j) {
    double* const v = space.at(j, 0);
    const bool is_given = j == 0 && settings.start;
    if (is_given) std::copy_n(settings.start, n, v);
    if (!is_given || orthonormalize(space.top(0), v) == 0)
      random_direction(space.top(j), v, settings.seed + j);
    double least = INFINITY;
    for (Index step = 0, stalled = 0; step < settings.most_restarts; ++step, checkpoint()) {
      safe.apply(Transpose::no, v, w);
      const double length = orthonormalize(space.top(j), w, [&](Range r) {
        if (shift != 0) add_scaled(w + r.begin, v + r.begin, r.size(), -shift);
      });
      const double cosine = long_dot(v, w, n);
      const double sine = std::sqrt(sum_pieces(n, 2, [&](Range r) {
        add_scaled(w + r.begin, v + r.begin, r.size(), -cosine);
        return dot(w + r.begin, w + r.begin, r.size());
      }));
      // Within the blur, values of either sign mix, and the cosine says nothing of their size.
      const double share = blur * length > 0.1 ? std::copysign(1.0, cosine) : cosine;
      values[j] = (length * share + shift) / safe.factor();
      const double rounding =
          settings.keeps_small_values ? blur * length * length : 16 * kEpsilon<double> * size;
      // Rounding excuses a residual only once that has stopped falling.
      const double residual = length * sine;
      if (residual <= rounding) stalled = residual < progress * least ? 0 : stalled + 1;
      if (residual <= rounding && stalled == 0) least = residual;
      if (residual <= settings.tolerance * length || (residual <= rounding && stalled >= kStalled))
        return size = std::max(size, length), true;
      for_pieces(n, 2, [&](Range r) {
        for (Index i = r.begin; i < r.end; ++i) v[i] = w[i] + cosine * v[i];
      });
    }
    return false;
  };

  Index found = 0;
  while (found < k && converge(found)) ++found;
  copy(space.top(found).transposed(), vectors.left(found));
  if (found) orient(vectors.left(found), {});
  return {found, found == k};
}

}  // namespace gramian
