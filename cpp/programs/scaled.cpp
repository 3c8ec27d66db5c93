#include "programs/scaled.hpp"

#include "blas/copy.hpp"
#include "factor/cholesky.hpp"
#include "programs/algebra.hpp"

namespace gramian::programs {
namespace {

constexpr int kGeometricPasses = 8;

// Powers of two for the rows and columns of `m`. Bringing each geometric mean to 1 undoes any
// units that the data came in; the largest entries are then brought to 1 in turn.
void equilibrate(View m, Vector& rows, Vector& cols) {
  const ScratchMatrix<double> pattern(m.rows, m.cols);
  Vector row_sums(m.rows), col_sums(m.cols), row_counts(m.rows), col_counts(m.cols);
  for (Index i = 0; i < m.rows; ++i) {
    int sum = 0, count = 0;
    for (Index j = 0; j < m.cols; ++j) {
      const int biased = int(std::bit_cast<std::uint64_t>(m.at(i, 0)[j]) >> 52) & 0x7ff;
      const int present = biased != 0, exponent = present * (biased - 1023);
      sum += exponent, count += present;
      col_sums[j] += exponent, col_counts[j] += pattern.at(i, 0)[j] = present;
    }
    row_sums[i] = sum, row_counts[i] = count;
  }
  const auto centre = [](Vector& shifts, View a, Values others, Values sums, Values counts) {
    apply(shifts.data(), Update::assign, a, others.data());
    for (Index i = 0; i < a.rows; ++i) shifts[i] = -(shifts[i] + sums[i]) / std::max(counts[i], 1.);
  };
  rows.assign(m.rows, 0), cols.assign(m.cols, 0);
  for (int pass = 0; pass < kGeometricPasses; ++pass) {
    centre(rows, pattern.view(), cols, row_sums, row_counts);
    centre(cols, pattern.transposed(), rows, col_sums, col_counts);
  }
  for (double& col : cols) col = std::ldexp(1., int(std::clamp(std::round(col), -1000., 1000.)));

  Vector tops(m.cols), row(m.cols);
  for (Index i = 0; i < m.rows; ++i) {
    for (Index j = 0; j < m.cols; ++j) row[j] = std::abs(m.at(i, 0)[j]) * cols[j];
    const double factor = rows[i] = unit_scale(largest(row));
    for (Index j = 0; j < m.cols; ++j) tops[j] = std::max(tops[j], row[j] * factor);
  }
  for (Index j = 0; j < m.cols; ++j) cols[j] *= unit_scale(tops[j]);
}

}  // namespace

ScaledProgram::ScaledProgram(const Program& program) {
  read(program);
  balance();
  choose_units();
}

void ScaledProgram::read(const Program& program) {
  n = std::ssize(program.q);
  q.assign(program.q.begin(), program.q.end());
  h.assign(program.b.begin(), program.b.end());
  for (Index i = 0; i < program.g.rows; ++i) {
    if (program.h[i] < kInfinity) inequalities.push_back(i), h.push_back(program.h[i]);
  }
  equalities = program.a.rows, rows = constraints();
  c.reserve((rows + 2) * n);
  for (Index i = 0; i < rows; ++i) {
    const double* row =
        i < equalities ? program.a.at(i, 0) : program.g.at(inequalities[i - equalities], 0);
    c.insert(c.end(), row, row + n);
  }
  for (Index j = 0; j < n; ++j) {
    if (program.lower[j] > -kInfinity) bounds.push_back({j, -1}), h.push_back(-program.lower[j]);
    if (program.upper[j] < kInfinity) bounds.push_back({j, 1}), h.push_back(program.upper[j]);
  }

  p_diagonal.assign(n, 0);
  bool coupled = false;
  for (Index j = 0; j < program.p.rows; ++j) {
    const double* row = program.p.at(j, 0);
    p_diagonal[j] = row[j];
    coupled = coupled || max_abs(row, j) > 0 || max_abs(row + j + 1, n - j - 1) > 0;
  }
  if (!coupled) return;
  p.resize(n * n);
  copy(program.p.transposed(), as_rows(p.data(), n, n));
  for (Index i = 0; i < n * n; ++i) p[i] = 0.5 * p[i] + 0.5 * program.p.data[i];
}

// The objective has its say as two more rows: the curvatures, and the slopes where there are none.
// The slope that goes furthest against its curvature ties the two together.
void ScaledProgram::balance() {
  for (const double entry : p_diagonal) c.push_back(std::sqrt(std::max(entry, 0.)));
  for (Index j = 0; j < n; ++j) c.push_back(p_diagonal[j] > 0 ? 0 : q[j]);
  Index steepest = 0;
  const auto steepness = [&](Index j) {
    return p_diagonal[j] > 0 ? std::abs(q[j]) / c[rows * n + j] : 0;
  };
  for (Index j = 1; j < n; ++j) steepest = steepness(j) > steepness(steepest) ? j : steepest;
  c[(rows + 1) * n + steepest] = q[steepest];
  equilibrate(as_rows(c.data(), rows + 2, n), row_factors, variable_units);
  c.resize(rows * n), row_factors.resize(rows);

  const auto rescale = [&](double* row, double factor) {
    for (Index j = 0; j < n; ++j) row[j] = row[j] * variable_units[j] * factor;
  };
  for (Index i = 0; i < rows; ++i) rescale(&c[i * n], row_factors[i]);
  for (Index i = 0; i < n && !is_diagonal(); ++i) rescale(&p[i * n], variable_units[i]);
  rescale(q.data(), 1), rescale(p_diagonal.data(), 1), rescale(p_diagonal.data(), 1);
  for (const Bound& bound : bounds) row_factors.push_back(1 / variable_units[bound.variable]);
  for (Index i = 0; i < constraints(); ++i) h[i] *= row_factors[i];
}

// Brings to 1 the distance that x is likely to travel, and the gradient on the way.
void ScaledProgram::choose_units() {
  const Vector x = origin(), cx = times_c(x);
  Vector room, gradient = times_p(x);
  add(gradient, q);
  double violation = largest(x);
  for (Index i = 0; i < constraints(); ++i) {
    const double slack = h[i] - cx[i];
    violation = std::max(violation, i < equalities ? std::abs(slack) : -slack);
    if (i >= equalities && slack > 0) room.push_back(slack);
  }
  const double bend = largest(p_diagonal), slope = largest(gradient);
  double reach = bend > 0 ? slope / bend : kInfinity;
  if (!room.empty()) {
    const auto quartile = room.begin() + room.size() / 4;
    std::nth_element(room.begin(), quartile, room.end());
    reach = std::min(reach, violation > 0 ? std::min(*quartile, 1e3 * violation) : *quartile);
  }
  const double length = 1 / unit_scale(std::max(violation, reach < kInfinity ? reach : 0));
  const double per_slope = unit_scale(std::max(slope, bend * length));
  rescale_objective(per_slope * length, per_slope);
  objective_factor = per_slope / length;
  for (double& unit : variable_units) unit *= length;
  for (double& factor : row_factors) factor /= length;
  for (double& limit : h) limit /= length;
}

void ScaledProgram::rescale_objective(double of_p, double of_q) {
  scale(p.data(), std::ssize(p), of_p), scale(p_diagonal.data(), n, of_p), scale(q.data(), n, of_q);
}

void ScaledProgram::drop_objective() { p.clear(), rescale_objective(0, 0); }

// Up to the rounding errors of forming a singular P.
bool ScaledProgram::is_convex() const {
  const double noise = 1e-13 * largest(p_diagonal);
  if (is_diagonal()) return std::ranges::min(p_diagonal) >= -noise;
  const ScratchMatrix<double> shifted(n, n);
  copy(curvature(), shifted.view());
  for (Index j = 0; j < n; ++j) shifted(j, j) += 1e-10 * p_diagonal[j] + noise;
  return factor_cholesky(shifted.view()) && std::isfinite(shifted(n - 1, n - 1));
}

Vector ScaledProgram::times_p(Values x) const {
  Vector y(n);
  if (!is_diagonal()) apply(y.data(), Update::add, curvature(), x.data());
  for (Index j = 0; j < n && is_diagonal(); ++j) y[j] = p_diagonal[j] * x[j];
  return y;
}

Vector ScaledProgram::times_c(Values x) const {
  Vector y(constraints());
  apply(y.data(), Update::add, dense_rows(), x.data());
  for (Index i = rows; const auto [j, sign] : bounds) y[i++] = sign * x[j];
  return y;
}

Vector ScaledProgram::times_c_transposed(Values z) const {
  Vector y(n);
  apply(y.data(), Update::add, dense_rows().transposed(), z.data());
  for (Index i = rows; const auto [j, sign] : bounds) y[j] += sign * z[i++];
  return y;
}

Vector ScaledProgram::origin() const {
  Vector x(n);
  for (Index i = rows; const auto [j, sign] : bounds) {
    if (const double limit = h[i++]; limit < 0) x[j] = sign * limit;
  }
  return x;
}

void ScaledProgram::restore(const Program& program, Values x, Values z, Answer& answer) const {
  answer.x.resize(n), answer.y.resize(equalities);
  answer.z.assign(program.g.rows, 0), answer.z_box.assign(n, 0);
  for (Index j = 0; j < n; ++j)
    answer.x[j] = std::clamp(x[j] * variable_units[j], program.lower[j], program.upper[j]);
  for (Index i = 0; i < constraints(); ++i) {
    const double multiplier = z[i] * row_factors[i] / objective_factor;
    if (i >= rows) {
      answer.z_box[bounds[i - rows].variable] += bounds[i - rows].sign * multiplier;
    } else {
      (i < equalities ? answer.y[i] : answer.z[inequalities[i - equalities]]) = multiplier;
    }
  }
  const double quadratic = inner(x, times_p(x)), linear = inner(q, x);
  answer.objective = (0.5 * quadratic + linear) / objective_factor;
  answer.gap = std::abs(quadratic + linear + inner(h, z)) / objective_factor;
}

}  // namespace gramian::programs
