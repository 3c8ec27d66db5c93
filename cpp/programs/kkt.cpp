#include "programs/kkt.hpp"

#include <utility>

#include "blas/copy.hpp"
#include "core/thread_pool.hpp"
#include "factor/cholesky.hpp"
#include "factor/lu.hpp"
#include "programs/algebra.hpp"

namespace gramian::programs {
namespace {

constexpr int kMostRefinements = 5;
constexpr double kAboveRounding = 1 + 1e-14;  // keeps a pivot that is all rounding error positive

Matrix<double> shaped(Vector& store, Index rows, Index cols) {
  const Index stride = padded_stride<double>(cols);
  if (std::ssize(store) < rows * stride) store.clear(), store.resize(rows * stride);
  return {store.data(), rows, cols, stride, 1};
}

}  // namespace

KktSystem::KktSystem(const ScaledProgram& program) : program_(program), n_(program.n) {}

void KktSystem::factor(Values compliance, double stiffness, double shift) {
  stiffness_ = stiffness, delta_ = shift * stiffness;
  compliance_.assign(compliance.begin(), compliance.end());
  split_rows();
  if (!careful && !factor_by_cholesky()) {
    careful = true;
    compliance_.assign(compliance.begin(), compliance.end());
    split_rows();
  }
  if (careful) factor_by_lu();
}

void KktSystem::split_rows() {
  const bool few_rows = program_.is_diagonal() && program_.rows <= n_ + n_ / 4;
  folded_.clear(), border_.clear();
  weights_.assign(compliance_.size(), 0);
  for (Index i = 0; i < program_.rows; ++i) {
    double& d = compliance_[i];
    if (d == kInfinity) continue;
    if (careful ? d * stiffness_ < 1e-2 : d == 0 || few_rows) {
      border_.push_back(i), d += delta_ / stiffness_ / stiffness_;
    } else {
      folded_.push_back(i), weights_[i] = 1 / d;
    }
  }
  diagonal_.assign(n_, delta_);
  for (Index i = program_.rows; const auto& bound : program_.bounds) {
    diagonal_[bound.variable] += weights_[i] = 1 / (compliance_[i] + 1e-40 / stiffness_);
    ++i;
  }
  is_diagonal_ = program_.is_diagonal() && folded_.empty();
}

// Writes the lower triangle of H.
void KktSystem::fold(Matrix<double> h) {
  const Matrix<double> weighted = shaped(row_store_, std::ssize(folded_), n_);
  parallel_rows(weighted.rows, n_, [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) {
      const double* row = program_.dense_rows().at(folded_[k], 0);
      const double root = std::sqrt(weights_[folded_[k]]);
      std::transform(row, row + n_, weighted.at(k, 0), [=](double entry) { return root * entry; });
    }
  });
  parallel_rows(n_, n_ / 2, [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j) {
      if (program_.is_diagonal()) std::fill_n(h.at(j, 0), j, 0.0);
      if (!program_.is_diagonal()) std::copy_n(program_.curvature().at(j, 0), j, h.at(j, 0));
      h(j, j) = program_.p_diagonal[j] + diagonal_[j];
    }
  });
  if (!weighted.empty()) gemm(h, Update::add, weighted.transposed(), weighted, Part::lower);
}

void KktSystem::gather_border(Matrix<double> to) const {
  for (Index k = 0; k < to.rows; ++k)
    std::copy_n(program_.dense_rows().at(border_[k], 0), n_, to.at(k, 0));
}

bool KktSystem::factor_by_cholesky() {
  const Index m = std::ssize(border_);
  if (is_diagonal_) {
    scales_.resize(n_);
    for (Index j = 0; j < n_; ++j)
      scales_[j] = 1 / std::sqrt(std::max(program_.p_diagonal[j], 0.) + diagonal_[j]);
  } else {
    fold(h_ = shaped(h_store_, n_, n_));
    for (Index j = 0; j < n_; ++j) h_(j, j) *= kAboveRounding;
    if (!factor_cholesky(h_)) return false;
  }
  rows_ = shaped(row_store_, m, n_), schur_ = shaped(schur_store_, m, m);
  if (m == 0) return true;
  gather_border(rows_);
  if (is_diagonal_) scale_cols(rows_, scales_.data());
  if (!is_diagonal_) solve_from_right(lower(h_).transposed(), rows_);
  multiply(schur_, rows_, rows_.transposed(), Part::lower);
  for (Index k = 0; k < m; ++k)
    schur_(k, k) = schur_(k, k) * kAboveRounding + compliance_[border_[k]];
  return bool(factor_cholesky(schur_));
}

void KktSystem::factor_by_lu() {
  const Index size = n_ + std::ssize(border_);
  h_ = shaped(h_store_, size, size);
  const auto [h00, h01, h10, h11] = h_.split(n_);
  fold(h00);
  gather_border(h10);
  if (!h11.empty()) fill(h11, 0);
  scales_.assign(size, std::sqrt(stiffness_));
  for (Index k = 0; k < h11.rows; ++k) h11(k, k) = -compliance_[border_[k]];
  for (Index j = 0; j < n_; ++j) {
    scales_[j] = 1 / std::sqrt(std::max(h00(j, j), stiffness_));
    h00(j, j) *= kAboveRounding;
  }
  mirror_lower(h_);
  scale_rows(h_, scales_.data()), scale_cols(h_, scales_.data());
  swaps_.resize(size);
  factor_lu<double>(h_, swaps_);
}

void KktSystem::solve_by_cholesky(Vector& u, Vector& w) const {
  const auto half = [&](Triangle<double> l) {
    if (!is_diagonal_) return substitute(l, u.data());
    for (Index j = 0; j < n_; ++j) u[j] *= scales_[j];
  };
  half(lower(h_));
  for (double& entry : w) entry = -entry;
  apply(w.data(), Update::add, rows_, u.data());
  substitute(lower(schur_), w.data()), substitute(lower(schur_).transposed(), w.data());
  apply(u.data(), Update::subtract, rows_.transposed(), w.data());
  half(lower(h_).transposed());
}

void KktSystem::solve_by_lu(Vector& u, Vector& w) const {
  u.insert(u.end(), w.begin(), w.end());
  for (Index k = 0; k < h_.rows; ++k) u[k] *= scales_[k];
  LU<double>{h_, swaps_}.solve(column_view(u.data(), h_.rows));
  for (Index k = 0; k < h_.rows; ++k) u[k] *= scales_[k];
  w.assign(u.begin() + n_, u.end()), u.resize(n_);
}

Pair KktSystem::solve(Values a, Values b) const {
  const Index first = folded_.empty() ? program_.rows : 0, count = program_.constraints();
  const View dense = program_.dense_rows().rows_from(first);
  Vector u(a.begin(), a.end()), w(count), on_border(border_.size());
  for (Index i = first; i < count; ++i) w[i] = weights_[i] * b[i];
  apply(u.data(), Update::add, dense.transposed(), w.data());
  for (Index i = program_.rows; const auto [j, sign] : program_.bounds) u[j] += sign * w[i++];
  for (Index k = 0; const Index i : border_) on_border[k++] = b[i];

  careful ? solve_by_lu(u, on_border) : solve_by_cholesky(u, on_border);

  apply(w.data(), Update::assign, dense, u.data());
  for (Index i = program_.rows; const auto [j, sign] : program_.bounds) w[i++] = sign * u[j];
  for (Index i = first; i < count; ++i) w[i] = weights_[i] * (w[i] - b[i]);
  for (Index k = 0; const Index i : border_) w[i] = on_border[k++];
  return {std::move(u), std::move(w)};
}

bool KktSystem::refine(Pair& solution, Values a, Values b, double allowed_in_a,
                       double allowed_in_b) const {
  Vector left_in_a, left_in_b(b.size());
  const auto excess = [&](const Pair& trial) {
    left_in_a.assign(a.begin(), a.end());
    add(left_in_a, program_.times_p(trial.primal), -1), add(left_in_a, trial.primal, -delta_);
    add(left_in_a, program_.times_c_transposed(trial.dual), -1);
    for (const Index i : border_) {
      left_in_b[i] = b[i] - dot(program_.dense_rows().at(i, 0), trial.primal.data(), n_) +
                     compliance_[i] * trial.dual[i];
      // A limit far away is met only to its own precision.
      if (std::abs(left_in_b[i]) < 1e-14 * std::abs(b[i])) left_in_b[i] = 0;
    }
    if (!all_finite(left_in_a.data(), n_)) return kInfinity;
    return std::max(largest(left_in_a) / allowed_in_a, largest(left_in_b) / allowed_in_b);
  };
  double error = excess(solution);
  for (int round = 0; error > 1 && round < kMostRefinements; ++round) {
    Pair trial = solve(left_in_a, left_in_b);
    add(trial.primal, solution.primal), add(trial.dual, solution.dual);
    const double before = std::exchange(error, excess(trial));
    if (error < before) solution = std::move(trial);
    if (!(error < 0.5 * before)) break;
  }
  return error <= 1;
}

}  // namespace gramian::programs
