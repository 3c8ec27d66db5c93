#include "learn/heavy_block.hpp"

#include <numeric>

#include "core/workspace.hpp"
#include "factor/cholesky.hpp"
#include "learn/hessian_factor.hpp"
#include "learn/quadratic.hpp"

namespace gramian {

std::vector<Index> heavy_columns(const Design& z, FunctionRef<bool(Index)> is_loose) {
  std::vector<Index> heavy;
  for (Index j = 0; j < z.x.cols; ++j) {
    if (z.scales[j] > 0 && z.summary.presence[j] > 0.5 && is_loose(j)) heavy.push_back(j);
  }
  std::stable_sort(heavy.begin(), heavy.end(),
                   [&](Index a, Index b) { return z.scales[a] < z.scales[b]; });
  heavy.resize(std::min(heavy.size(), HeavyBlock::kLargest));
  return heavy;
}

HeavyBlock::HeavyBlock(std::vector<Index> members, Product product) : members_(std::move(members)) {
  factor(product);
}

HeavyBlock::HeavyBlock(const Design& z, Values h, FunctionRef<double(Index)> ridge,
                       bool with_intercept)
    : members_(heavy_columns(z, [&](Index j) { return ridge(j) < 1e-9 * z.summary.weight; })) {
  if (members_.empty()) return;
  Vector storage, ones(z.rows, 1);
  std::vector<Column> columns = z.columns(members_, storage);
  if (with_intercept)
    members_.push_back(z.x.cols), columns.push_back({ones.data(), nullptr, z.rows});
  std::vector<Index> all(members_.size());
  std::iota(all.begin(), all.end(), 0);
  const Vector no_means(all.size());
  const ColumnQuadratic gram(columns, h, no_means, 0, {});
  factor([&](const double* x, double* y) {
    gram.multiply(all, x, y);
    for (const Index a : all) y[a] += ridge(members_[a]) * x[a];
  });
}

void HeavyBlock::factor(Product product) {
  const Index n = std::ssize(members_);
  factor_.resize(n * n);
  Vector unit(n);
  for (Index a = 0; a < n; ++a) {
    unit[a] = 1;
    product(unit.data(), &factor_[a * n]);
    unit[a] = 0;
  }
  if (n == 0) return;
  const Matrix<double> l = as_rows(factor_.data(), n, n);
  for (Index a = 0; a < n; ++a) unit[a] = l(a, a);
  const ThinDirections thin = factor_resolved(l, product);
  for (Index a = 0; a < n && thin.real == thin.measured; ++a)
    has_twins |= l(a, a) * l(a, a) < 1e-4 * unit[a];
}

void HeavyBlock::transform(const double* b, Index k, double* out,
                           FunctionRef<void(ConstMatrix<double>, Matrix<double>)> change) const {
  const Index n = std::ssize(members_);
  if (n == 0) return;
  const ScratchMatrix<double> part(n, k);
  for (Index a = 0; a < n; ++a) std::copy_n(b + members_[a] * k, k, part.at(a, 0));
  change(as_rows(factor_.data(), n, n), part);
  for (Index a = 0; a < n; ++a) std::copy_n(part.at(a, 0), k, out + members_[a] * k);
}

void HeavyBlock::solve(const double* b, Index k, double* out) const {
  transform(b, k, out, [](ConstMatrix<double> l, Matrix<double> part) { solve_cholesky(l, part); });
}

void HeavyBlock::solve_half(const double* b, Transpose transpose, double* out) const {
  transform(b, 1, out, [&](ConstMatrix<double> l, Matrix<double> part) {
    gramian::solve(lower(l), part, transpose);
  });
}

}  // namespace gramian
