#include "spectral/eigh.hpp"

#include "factor/qr.hpp"
#include "spectral/divide.hpp"
#include "spectral/inverse_iteration.hpp"
#include "spectral/ordering.hpp"
#include "spectral/signs.hpp"
#include "spectral/tridiagonal.hpp"
#include "spectral/two_stage.hpp"

namespace gramian {
namespace {

// Beyond this, the QR algorithm's vectors take longer than all the rest.
constexpr Index kLargestGraded = 200;
constexpr Index kFewShare = 12;  // inverse iteration finds up to one vector in this many
constexpr Index kSmallestTwoStage = 800;
// A graded matrix is enlarged by this, so that float32 can square its small entries too.
constexpr double kLift = 0x1p24;

// The covariance of columns in very different units has small eigenvalues that its entries
// determine well. They survive if the large rows are reduced first, so this puts those first.
template <Real T>
bool sort_if_graded(Matrix<T> a, std::span<Index> order) {
  const Index n = a.rows;
  const Scratch<double> sizes(n);
  Index least = 0;
  for (Index i = 0; i < n; ++i) {
    sizes[i] = std::abs(a(i, i));
    if (sizes[i] > 0 && (sizes[i] < sizes[least] || sizes[least] == 0)) least = i;
  }
  const double most = max_abs(sizes.data(), n), gap = std::sqrt(kEpsilon<T>);
  if (!(sizes[least] < gap * most)) return false;
  // A diagonal entry can be small by chance, but then the rest of its row is not.
  const double bound = std::sqrt(gap) * most;
  for (Index j = 0; j < n; ++j) {
    if (std::abs(a(std::min(j, least), std::max(j, least))) > bound) return false;
  }
  rank_by(sizes, true, order);
  // The lower triangle, which the reduction ignores, keeps the entries meanwhile.
  mirror_lower(a.transposed());
  for (Index i = 0; i < n; ++i) sizes[i] = a(i, i);
  for (Index i = 0; i < n; ++i) {
    a(i, i) = T(kLift * sizes[order[i]]);
    for (Index j = i + 1; j < n; ++j)
      a(i, j) = T(kLift) * a(std::max(order[i], order[j]), std::min(order[i], order[j]));
  }
  return true;
}

void find_values(Values d, const double* e, bool is_graded, Index first, std::span<double> values) {
  const Scratch<double> all(std::ssize(d));
  std::copy(d.begin(), d.end(), all.begin());
  tridiagonal_eigenvalues(all, e, is_graded);
  std::sort(all.begin(), all.end());
  std::copy_n(all.begin() + first, values.size(), values.begin());
}

template <Real T>
bool try_few_vectors(Values d, const double* e, Index first, std::span<double> values,
                     Matrix<T> vectors) {
  find_values(d, e, false, first, values);
  const ScratchMatrix<double> rows(vectors.cols, vectors.rows);
  if (!find_by_inverse_iteration(d, e, values, rows)) return false;
  copy(rows.transposed(), vectors);
  return true;
}

template <Real T>
void find_vectors(std::span<double> d, const double* e, bool is_graded, Index first,
                  std::span<double> values, Matrix<T> vectors) {
  const Index n = vectors.rows, count = vectors.cols;
  const bool lends = count == n && vectors.has_contiguous_rows();
  const ScratchMatrix<T> basis(n, n), spare(lends ? 0 : n, n);
  tridiagonal_eigenvectors<T>(d, e, {basis, lends ? vectors : spare.view()}, {first, first + count},
                              is_graded);
  const Scratch<Index> order(n);
  rank_by(d, false, order);
  for (Index k = 0; k < count; ++k) values[k] = d[order[first + k]];
  rows_to_columns<T>(basis, order.subspan(first, count), vectors);
}

}  // namespace

template <Real T>
bool eigh(AnyMatrix a, Part part, Index first, std::span<double> values, Matrix<T> vectors) {
  const Index n = a.rows, count = std::ssize(values);
  if (n == 0) return true;
  const PaddedMatrix<T> work(n, n);
  const std::optional<T> factor = work.load(part == Part::upper ? a : a.transposed(), Part::upper);
  if (!factor) return false;
  const Scratch<Index> variables(n);
  const bool is_graded =
      (vectors.empty() || n <= kLargestGraded) && sort_if_graded(work.entries, variables);
  const Scratch<double> d(n), e(n, 0);
  const Scratch<T> taus(n);
  if (vectors.empty() && !is_graded && n >= kSmallestTwoStage) {
    tridiagonalize_by_band(work.entries, d.data(), e.data());
  } else {
    reduce_to_tridiagonal(work, d.data(), e.data(), taus.data());
  }

  if (vectors.empty()) {
    find_values(d, e.data(), is_graded, first, values);
  } else if (is_graded || kFewShare * count > n ||
             !try_few_vectors(d, e.data(), first, values, vectors)) {
    find_vectors(d, e.data(), is_graded, first, values, vectors);
  }
  const double drop = is_graded ? 1 / kLift : 1;
  for (double& value : values) value = value * drop / *factor;
  if (vectors.empty()) return true;

  const ScratchMatrix<T> sorted(is_graded ? n : 0, count);
  const Matrix<T> found = is_graded ? sorted.view() : vectors;
  if (is_graded) copy(vectors, found);
  if (n > 2)
    apply_packed_q<T>(work.entries.cols_from(1).transposed(), taus.first(n - 2), found.rows_from(1),
                      Transpose::no);
  for (Index i = 0; is_graded && i < n; ++i) copy(found.row(i), vectors.row(variables[i]));
  orient(vectors, {});
  return true;
}

template bool eigh(AnyMatrix, Part, Index, std::span<double>, Matrix<float>);
template bool eigh(AnyMatrix, Part, Index, std::span<double>, Matrix<double>);

}  // namespace gramian
