#include "iterative/basis.hpp"

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "core/random.hpp"
#include "iterative/lines.hpp"
#include "iterative/pieces.hpp"

namespace gramian {
namespace {

constexpr Index kBlock = 2048;  // entries of w that stay in the L1 cache while the basis passes

// Writes the products of w with the rows, and last with itself.
void measure(ConstMatrix<double> basis, const double* w, FunctionRef<void(Range)> prepare,
             std::span<double> overlaps) {
  const Pieces pieces(basis.cols, basis.rows + 2);
  const ScratchMatrix<double> sums(pieces.count, basis.rows + 1);
  pieces.run([&](Index p) {
    std::fill_n(sums.at(p, 0), sums.cols, 0.0);
    for (Index i = pieces[p].begin, end = pieces[p].end; i < end; i += kBlock) {
      const Index size = std::min(kBlock, end - i);
      prepare({i, i + size});
      const auto line = [&](Index k) {
        return Line<double>{k < basis.rows ? basis.at(k, i) : w + i};
      };
      add_dots(sums.cols, line, w + i, size, sums.at(p, 0));
    }
  });
  std::fill(overlaps.begin(), overlaps.end(), 0);
  for (Index p = 0; p < pieces.count; ++p)
    add_scaled(overlaps.data(), sums.at(p, 0), sums.cols, 1.0);
}

// w = (w - Σ overlaps[k] row k) factor. Rows whose overlap is `negligible` are not even read.
void subtract(ConstMatrix<double> basis, const double* overlaps, double negligible, double factor,
              double* w) {
  const Scratch<Index> chosen(basis.rows);
  const Scratch<double> weights(basis.rows);
  Index count = 0;
  for (Index k = 0; k < basis.rows; ++k) {
    if (std::abs(overlaps[k]) > negligible) chosen[count] = k, weights[count++] = -overlaps[k];
  }
  for_pieces(basis.cols, count + 2, [&](Range r) {
    for (Index i = r.begin; i < r.end; i += kBlock) {
      const Index size = std::min(kBlock, r.end - i);
      const auto line = [&](Index k) { return Line<double>{basis.at(chosen[k], i)}; };
      add_multiples(count, line, weights.data(), size, w + i);
      scale(w + i, size, factor);
    }
  });
}

}  // namespace

double long_dot(const double* x, const double* y, Index n) {
  return sum_pieces(n, 2, [&](Range r) { return dot(x + r.begin, y + r.begin, r.size()); });
}

double long_norm(const double* x, Index n) {
  const double squares = long_dot(x, x, n);
  return squares > kSafeMin<double> && squares < kSafeMax<double> ? std::sqrt(squares) : norm(x, n);
}

void fill_random(Matrix<double> a, std::uint64_t seed) {
  const std::uint64_t start = random_bits(seed);
  const auto draw = [&](Index i, Range r) {
    double* const row = a.at(i, 0);
    const std::uint64_t first = start + i * a.cols;
    for (Index j = r.begin; j < r.end; ++j)
      row[j] = double(Index(random_bits(first + j))) * 0x1p-63;
  };
  if (a.rows == 1) return for_pieces(a.cols, 2, [&](Range r) { draw(0, r); });
  for_pieces(a.rows, a.cols, [&](Range r) {
    for (Index i = r.begin; i < r.end; ++i) draw(i, {0, a.cols});
  });
}

// Classical Gram-Schmidt, repeated while it cancels much (Daniel, Gragg, Kaufman and Stewart).
double orthonormalize(ConstMatrix<double> basis, double* w, FunctionRef<void(Range)> prepare) {
  const Scratch<double> overlaps(basis.rows + 1);
  const auto nothing = [](Range) {};
  for (int pass = 0; pass < 4; ++pass) {
    measure(basis, w, pass == 0 ? prepare : nothing, overlaps);
    const double whole = overlaps.back(), along = dot(overlaps.data(), overlaps.data(), basis.rows);
    if (!std::isfinite(whole)) throw NotFinite{};
    if (whole < kSafeMin<double>) break;
    const double length = along <= whole / 4 ? std::sqrt(whole - along) : 0;
    subtract(basis, overlaps.data(), kEpsilon<double> * length, length > 0 ? 1 / length : 1, w);
    if (length > 0) return length;
  }
  return 0;
}

void random_direction(ConstMatrix<double> basis, double* w, std::uint64_t seed) {
  for (int attempt = 0; attempt < 8; ++attempt, seed = random_bits(seed)) {
    fill_random(as_rows(w, 1, basis.cols), seed);
    if (orthonormalize(basis, w) > 0) return;
  }
  throw NotFinite{};
}

Recurrence lanczos_step(LinearOperator& a, ConstMatrix<double> basis, const double* previous,
                        double last_beta, const double* v, double* next) {
  checkpoint();
  const double alpha = a.stream(Transpose::no, v, [&](Range r, double* block) {
    return fold_sum<double>(r.size(), [&](Vec<double> sum, Index i, auto lanes) {
      const Index at = r.begin + i;
      const Vec<double> w =
          neg_mul_add(Vec<double>(last_beta), lanes.load(previous + at), lanes.load(block + i));
      lanes.store(next + at, w);
      return mul_add(w, lanes.load(v + at), sum);
    });
  });
  const auto finish = [&](Range r) { add_scaled(next + r.begin, v + r.begin, r.size(), -alpha); };
  return {alpha, orthonormalize(basis, next, finish)};
}

void recombine(Matrix<double> basis, ConstMatrix<double> weights) {
  constexpr Index kWidth = 384;
  for_pieces(basis.cols, 2 * basis.rows, [&](Range r) {
    const ScratchMatrix<double> combined(weights.rows, kWidth);
    for (Index i = r.begin; i < r.end; i += kWidth) {
      const Matrix<double> band = basis.col_range(i, std::min(i + kWidth, r.end));
      multiply(combined.left(band.cols), weights, band);
      copy(combined.left(band.cols), band.top(weights.rows));
    }
  });
}

}  // namespace gramian
