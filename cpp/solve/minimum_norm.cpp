// A complete orthogonal decomposition in which the rank is found in one set of units and the norm
// is minimized in another.
//
// Pivoted QR of the unit columns picks a basis, and writes the other columns as basis x N. Every
// minimizer then satisfies [I N] x = y, where y solves the problem on the basis alone. Back in the
// user's units, QR of [I N]ᵀ gives the shortest such x.
#include "solve/minimum_norm.hpp"

#include <numeric>
#include <optional>
#include <vector>

#include "blas/rows.hpp"
#include "factor/condition.hpp"
#include "factor/pivoted_qr.hpp"
#include "spectral/svd.hpp"

namespace gramian {
namespace {

constexpr double kEps = kEpsilon<double>;

// Pivoted QR of the unit columns, whose first `rank` are a well-conditioned basis.
class Basis {
 public:
  Basis(ConstMatrix<double> m, std::span<const double> norms, double cutoff)
      : vectors_(m.rows, m.cols, Order::column_major),
        couplings_(std::min(m.rows, m.cols)),
        r(couplings_.rows, m.cols),
        order(m.cols) {
    // Pivoting can miss a dependence, as in Kahan's matrix. The column that is most to blame is
    // then given a weight that sends it to the back (after Chan).
    const Scratch<double> weights(m.cols, 1), direction(r.rows);
    factor(m, norms, weights);
    const double floor = find_rank(cutoff) / (10 * double(m.cols));
    for (Index tries = 0; rank > 0 && tries < m.cols - rank; ++tries) {
      if (smallest_singular_value<double>(triangle(), direction) > floor) break;
      weights[order[argmax_abs(direction.data(), rank)]] = 0x1p-200;
      factor(m, norms, weights);
    }
  }

  Triangle<double> triangle() const { return upper(r.top(rank).left(rank)); }

 private:
  void factor(ConstMatrix<double> m, std::span<const double> norms,
              std::span<const double> weights) {
    copy<double>(m, vectors_);
    for (Index j = 0; j < m.cols; ++j) {
      const double divisor = norms[j] > 0 ? norms[j] : std::numeric_limits<double>::infinity();
      double* const column = vectors_.at(0, j);
      for (Index i = 0; i < m.rows; ++i) column[i] = column[i] / divisor * weights[j];
    }
    q = factor_pivoted_qr<double>(vectors_, r, couplings_, order);
    for (Index j = 0; j < m.cols; ++j) {
      if (weights[order[j]] == 1) continue;
      for (Index i = 0; i < r.rows; ++i) r(i, j) /= weights[order[j]];
    }
  }

  // Returns a measure of the smallest singular value that counts.
  double find_rank(double cutoff) {
    while (rank < r.rows && std::abs(r(rank, rank)) > cutoff) ++rank;
    if (rank == 0) return 0;
    const double smallest = smallest_singular_value<double>(triangle(), Scratch<double>(rank));
    if (smallest > 10 * std::sqrt(double(r.cols)) * cutoff) return smallest;

    // There is no clear gap, so only the singular values can tell.
    const Scratch<double> s(r.rows);
    singular_values(r.view(), s.data());
    rank = std::count_if(s.begin(), s.begin() + rank, [&](double x) { return x > cutoff * s[0]; });
    return s[rank - 1];
  }

  ScratchMatrix<double> vectors_;
  Couplings<double> couplings_;

 public:
  ScratchMatrix<double> r;
  Scratch<Index> order;
  Reflectors<double> q;
  Index rank = 0;
};

// Zeroes the entries of N that are rounding noise. The user's units could magnify one into a
// dependence on a column that has nothing to do with it.
void remove_noise(Matrix<double> n, Triangle<double> basis) {
  if (n.empty()) return;
  const ScratchMatrix<double> inverse(n.rows, n.rows);
  set_identity<double>(inverse);
  solve(basis, inverse.view());
  const Scratch<double> sizes(n.cols);
  visit_rows<double>(n.transposed(), 0, n.cols,
                     [&](Index j, const double* column) { sizes[j] = 1 + norm(column, n.rows); });
  for (Index i = 0; i < n.rows; ++i) {
    const double noise = 16 * kEps * norm(inverse.at(i, 0), n.rows);
    for (Index j = 0; j < n.cols; ++j) {
      if (std::abs(n(i, j)) < std::min(noise * sizes[j], std::sqrt(kEps))) n(i, j) = 0;
    }
  }
}

// The shortest x with [I N] x = y. Variables that no dependence involves are left as they are.
class Shortener {
 public:
  explicit Shortener(ConstMatrix<double> n)
      : involved_(nonzero_rows(n)),
        count_(std::ssize(involved_)),
        vectors_(count_ + n.cols, count_, Order::column_major),
        r_(count_, count_),
        couplings_(count_),
        equations_(count_),
        variables_(vectors_.rows) {
    // Householder QR is accurate row by row if the long rows come first and columns are pivoted.
    const auto entry = [&](Index variable, Index i) {
      return variable < n.rows ? double(variable == involved_[i])
                               : n(involved_[i], variable - n.rows);
    };
    const Scratch<double> lengths(n.rows + n.cols, 0);
    std::copy(involved_.begin(), involved_.end(), variables_.begin());
    std::iota(variables_.begin() + count_, variables_.end(), n.rows);
    for (Index i = 0; i < count_; ++i) {
      for (const Index v : variables_) lengths[v] = std::max(lengths[v], std::abs(entry(v, i)));
    }
    std::stable_sort(variables_.begin(), variables_.end(),
                     [&](Index u, Index v) { return lengths[u] > lengths[v]; });
    for (Index i = 0; i < count_; ++i) {
      for (Index k = 0; k < vectors_.rows; ++k) vectors_(k, i) = entry(variables_[k], i);
    }
    if (max_abs(lengths.data(), std::ssize(lengths)) > 1e3) {
      q_ = factor_pivoted_qr<double>(vectors_, r_, couplings_, equations_);
    } else {
      q_ = factor_qr<double>(vectors_, r_, couplings_);
      std::iota(equations_.begin(), equations_.end(), 0);
    }
  }

  // `x` comes with y in its first rows and zeros below.
  void shorten(Matrix<double> x) const {
    const ScratchMatrix<double> z(vectors_.rows, x.cols);
    for (Index i = 0; i < count_; ++i) copy(x.row(involved_[equations_[i]]), z.row(i));
    fill(z.rows_from(count_), 0);
    solve(upper(r_.view()).transposed(), z.top(count_));
    q_.apply(z);
    for (Index k = 0; k < z.rows; ++k) copy(z.row(k), x.row(variables_[k]));
  }

 private:
  static std::vector<Index> nonzero_rows(ConstMatrix<double> n) {
    std::vector<Index> rows;
    for (Index i = 0; i < n.rows; ++i) {
      if (max_abs(n.at(i, 0), n.cols) > 0) rows.push_back(i);
    }
    return rows;
  }

  std::vector<Index> involved_;
  Index count_;
  ScratchMatrix<double> vectors_, r_;
  Couplings<double> couplings_;
  Scratch<Index> equations_, variables_;
  Reflectors<double> q_;
};

}  // namespace

double scaled_condition(ConstMatrix<double> r, std::span<const double> norms) {
  const Index n = r.cols;
  if (std::count(norms.begin(), norms.end(), 0.0)) return kLargest<double>;
  const ScratchMatrix<double> unit(n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = i; j < n; ++j) unit.at(i, 0)[j] = r.at(i, 0)[j] / norms[j];
  }
  return 1 / smallest_singular_value(upper(unit.view()), Scratch<double>(n));
}

Index solve_minimum_norm(ConstMatrix<double> m, ConstMatrix<double> c,
                         std::span<const double> norms, double cutoff, Matrix<double> x) {
  const Basis basis(m, norms, cutoff);
  const Index rank = basis.rank;
  const auto norm_at = [&](Index j) { return norms[basis.order[j]]; };

  const Matrix<double> n = basis.r.top(rank).cols_from(rank);
  solve(basis.triangle(), n);
  remove_noise(n, basis.triangle());
  for (Index i = 0; i < rank; ++i) {
    for (Index j = 0; j < n.cols; ++j) n(i, j) = n(i, j) * norm_at(rank + j) / norm_at(i);
  }
  const Shortener shortener(n);

  // Later passes win back what removing the noise took from the fit.
  const ScratchMatrix<double> residual(c.rows, c.cols), step(x.rows, x.cols);
  fill(x, 0);
  for (int pass = 0; pass < 3; ++pass) {
    copy<double>(c, residual);
    if (pass > 0) subtract_product<double>(residual, m, x);
    basis.q.apply(residual, Transpose::yes);
    solve(basis.triangle(), residual.top(rank));
    fill<double>(step, 0);
    for (Index i = 0; i < rank; ++i) {
      for (Index k = 0; k < x.cols; ++k) step(i, k) = residual(i, k) / norm_at(i);
    }
    shortener.shorten(step);
    for (Index i = 0; i < x.rows; ++i) {
      for (Index k = 0; k < x.cols; ++k) x(basis.order[i], k) += step(i, k);
    }
  }
  return rank;
}

}  // namespace gramian
