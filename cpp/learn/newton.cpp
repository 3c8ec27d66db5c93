#include "learn/newton.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "core/random.hpp"
#include "factor/cholesky.hpp"
#include "iterative/krylov.hpp"
#include "learn/coordinate_descent.hpp"
#include "learn/hessian_factor.hpp"
#include "learn/pinned_ridge.hpp"

namespace gramian {
namespace {

constexpr Index kLargestFactor = 4000;

double factor_time(Index n) { return std::pow(double(n), 3) / 250 + double(n) * double(n); }

void centre_classes(std::span<double> u, Index k) {
  for (Index first = 0; k > 1 && first < std::ssize(u); first += k) centre(u.subspan(first, k));
}

}  // namespace

bool Newton::affords_hessian(const Design& z, Index k, bool has_l1, bool is_kinked) {
  // The passes that the alternative needs for a step.
  const double passes = (has_l1 && k > 1) || is_kinked ? 100 : 8;
  const double time = z.gram_time() * double(k * (k + 1) / 2) + factor_time(z.cols * k);
  return z.cols * k <= kLargestFactor && time <= passes * z.pass_time(k) + 1e5;
}

Newton::Newton(const Design& z, Loss& loss, const Penalty& penalty, Vector start,
               Vector start_scores, bool must_factor)
    : u(std::move(start)),
      scores(std::move(start_scores)),
      z_(z),
      loss_(loss),
      penalty_(penalty),
      size_(std::ssize(u)),
      exact_(must_factor || affords_hessian(z, loss.outputs, penalty.has_l1, loss.is_kinked())),
      gradient_(size_),
      step_(size_),
      step_scores_(scores.size()) {
  if (!penalty.has_l1) centre_classes(u, loss.outputs);
}

// The lower triangle, without the penalty, from one row in every `stride`.
void Newton::form_hessian(Index stride) {
  const Index d = z_.cols, k = loss_.outputs;
  hessian_.resize(size_ * size_);
  const Matrix<double> hessian = as_rows(hessian_.data(), size_, size_);
  double least = least_curvature();
  if (stride > 1) {
    const Values exact = loss_.mean_curvatures();
    Vector h(z_.rows);
    for (Index i = 0; i + stride <= z_.rows; i += stride) {
      const Index chosen = i + Index(random_bits(i) % 65536) * stride / 65536;
      h[chosen] = exact[chosen] * double(stride);
    }
    z_.gram(h.data(), {}, hessian);
    // The sample may miss a rare column, which still has its unit size.
    least = 0.3 * sum_abs(exact.data(), z_.rows);
    for (Index i = 0; i < size_; ++i) hessian(i, i) *= 1 + 1e-6;
  } else if (k == 1) {
    z_.gram(loss_.mean_curvatures().data(), {}, hessian);
  }
  Vector room(k > 1 ? d * d : 0);
  const Matrix<double> block = as_rows(room.data(), d, d);
  for (Index a = 0; k > 1 && a < k; ++a) {
    for (Index b = 0; b <= a; ++b) {
      z_.gram(loss_.curvatures(a, b).data(), {}, block);
      mirror_lower(block);
      copy(block, Matrix<double>{hessian.at(a, b), d, d, k * size_, k});
      copy(block, Matrix<double>{hessian.at(b, a), d, d, k * size_, k});
    }
  }
  for (Index i = 0; i < size_; ++i) hessian(i, i) = std::max(hessian(i, i), least);
}

void Newton::curve(const double* v, double* out) const {
  z_.sweep(v, loss_.outputs, [&](Range rows, double* block) { loss_.curve(rows, block); }, out);
}

// Without a penalty, nothing else keeps a fit from the rounding errors of uncentred columns.
double Newton::column_noise() const {
  double noise = kColumnNoise;
  for (Index j = 0; j < z_.x.cols && penalty_.l2[j * loss_.outputs] == 0; ++j)
    noise = std::max(noise, 64 * kEpsilon<double> * std::abs(z_.shifts[j]) * z_.scales[j]);
  return noise;
}

// Far from the optimum the model is rough anyway, and a sample of the rows shapes it as well.
Index Newton::sampling_stride(double nearness) const {
  const bool pays = may_sample_ && loss_.outputs == 1 && loss_.has_tail() && nearness > 0.1;
  return pays ? std::clamp<Index>(z_.rows / (40 * z_.cols + 1000), 1, 64) : 1;
}

void Newton::factor_hessian(Index stride) {
  form_hessian(stride);
  drift_ = stride > 1 ? INFINITY : 0;
  const Matrix<double> hessian = as_rows(hessian_.data(), size_, size_);
  const Index k = loss_.outputs;
  std::vector<Index> groups;
  for (Index first = 0; k > 1 && first < size_; first += k) groups.push_back(first);
  const PinnedRidge ridge(hessian, penalty_.l2, std::move(groups), k);
  Vector diagonal(size_);
  copy(hessian.diagonal(), column_view(diagonal.data(), size_));
  const auto exact = [&](const double* v, double* out) {
    curve(v, out);
    ridge.add_product(v, out);
  };
  if (may_have_twins_) {
    const ThinDirections thin = factor_resolved(hessian, exact, column_noise());
    // Columns that are truly dependent stay so, as long as every sample has some curvature.
    may_have_twins_ = thin.measured == 0 || thin.real > 0 || !loss_.has_tail();
  } else {
    factor_damped(hessian);
  }
  found_independent = true;
  for (Index i = 0; i < size_; ++i)
    found_independent &= hessian(i, i) * hessian(i, i) > 1e-8 * diagonal[i];
}

// The curvature of a loss with a tail changes by at most e to the power of a score's move. So near
// the optimum a factor serves for several steps.
bool Newton::solve_exactly(double nearness) {
  const Index stride = sampling_stride(nearness);
  if (!(drift_ < 0.5 && z_.gram_time() > 2 * z_.pass_time(1) + 1e6)) factor_hessian(stride);
  for (Index i = 0; i < size_; ++i) step_[i] = -gradient_[i] - penalty_.l2[i] * u[i];
  solve_cholesky(as_rows(hessian_.data(), size_, size_), column_view(step_.data(), size_));
  centre_classes(step_, loss_.outputs);
  return stride == 1;
}

// A factored Gram matrix is renewed once the iterations since the last one have cost as much, so
// it never takes more than half the time. Until then, a diagonal serves. It leans towards the
// penalty, since a full Jacobi scaling would scatter the eigenvalues that the penalty clusters.
void Newton::renew_preconditioner() {
  const Index d = z_.cols, k = loss_.outputs;
  const double solve_time = 0.4 * double(d) * double(d);
  const bool pays = d <= kLargestFactor && solve_time < 2 * z_.pass_time(k) &&
                    time_since_renewal_ >= z_.gram_time() + factor_time(d);
  if (!pays && !hessian_.empty()) return;
  const Values h = loss_.mean_curvatures();
  if (!pays) {
    diagonal_ = z_.gram_diagonal(h.data());
    for (Index j = 0; j < d; ++j) {
      const double curvature = (j < z_.x.cols ? 0.03 : 0.3) * diagonal_[j] + penalty_.l2[j * k];
      diagonal_[j] = curvature > 0 ? 1 / curvature : 1 / z_.summary.weight;
    }
    heavy_ = HeavyBlock(z_, h, [&](Index j) { return penalty_.l2[j * k]; }, z_.has_intercept);
    return;
  }
  hessian_.resize(d * d);
  const Matrix<double> gram = as_rows(hessian_.data(), d, d);
  z_.gram(h.data(), {}, gram);
  for (Index j = 0; j < d; ++j) gram(j, j) += penalty_.l2[j * k];
  const auto exact = [&](const double* v, double* out) {
    z_.gram_product(h.data(), v, out);
    for (Index j = 0; j < d; ++j) out[j] += penalty_.l2[j * k] * v[j];
  };
  factor_resolved(gram, exact, column_noise());
  time_since_renewal_ = 0;
}

bool Newton::solve_by_cg(double tolerance) {
  const Index d = z_.cols, k = loss_.outputs;
  renew_preconditioner();
  const double trace = least_curvature();
  const auto product = [&](const double* v, double* out) {
    curve(v, out);
    for (Index i = 0; i < size_; ++i)
      out[i] += (penalty_.l2[i] > 0 ? penalty_.l2[i] : trace) * v[i];
  };
  const auto precondition = [&](const double* v, double* out) {
    std::copy_n(v, size_, out);
    if (!hessian_.empty())
      return solve_cholesky(as_rows(hessian_.data(), d, d), as_rows(out, d, k));
    scale_rows(as_rows(out, d, k), diagonal_.data());
    heavy_.solve(v, k, out);
  };
  Vector pull(size_);
  for (Index i = 0; i < size_; ++i) pull[i] = -gradient_[i] - penalty_.l2[i] * u[i];
  const Index most = 250, steps = conjugate_gradients(product, precondition, pull, tolerance, most,
                                                      step_.data());
  time_since_renewal_ += double(steps + 2) * z_.pass_time(k);
  return steps < most;
}

bool Newton::solve_with_l1(double gain) {
  constexpr Index kMostSweeps = 1000;
  step_ = u;
  Descent descent;
  if (exact_) {
    form_hessian();
    const Matrix<double> hessian = as_rows(hessian_.data(), size_, size_);
    mirror_lower(hessian);
    const auto exact = [&](const double* v, double* out) { curve(v, out); };
    GramQuadratic model(hessian, exact, gradient_);
    model.outputs = loss_.outputs;
    descent = descend(model, penalty_, gain, kMostSweeps, step_);
  } else {
    // Samples far from the boundary still get a little curvature, to keep the step finite.
    const Values exact = loss_.mean_curvatures();
    Vector h(exact.begin(), exact.end());
    const double least = 1e-9 *
                         (sum_abs(h.data(), z_.rows) + sum_abs(loss_.slopes.data(), z_.rows)) /
                         z_.summary.weight;
    for (Index i = 0; i < z_.rows; ++i) h[i] = std::max(h[i], least * z_.x.weight(i));
    descent = descend_on_working_set(z_, h, gradient_, penalty_, gain, kMostSweeps, step_);
  }
  add_scaled(step_.data(), u.data(), size_, -1.0);
  return descent.settled;
}

double Newton::last_move() const {
  if (loss_.outputs == 1 && !z_.x.weights) return max_abs(step_scores_.data(), z_.rows);
  double most = 0;
  for (Index e = 0; e < std::ssize(step_scores_); ++e) {
    // Classes may all move together at no cost.
    const Index row = e / loss_.outputs;
    const double common = loss_.outputs > 1 ? step_scores_[row * loss_.outputs] : 0;
    if (z_.x.weight(row) > 0) most = std::max(most, std::abs(step_scores_[e] - common));
  }
  return most;
}

// Where no sample bends the loss, this much curvature keeps the step finite.
double Newton::least_curvature() const {
  const Index count = std::ssize(scores);
  if (loss_.has_tail()) return 0;
  double largest = z_.x.weights ? 0 : max_abs(scores.data(), count);
  for (Index i = 0, k = loss_.outputs; z_.x.weights && i < z_.rows; ++i) {
    for (Index e = i * k; z_.x.weights[i] > 0 && e < (i + 1) * k; ++e)
      largest = std::max(largest, std::abs(scores[e]));
  }
  return 1e-9 * sum_abs(loss_.slopes.data(), count) / (largest + 1);
}

double Newton::minimize(double gain, double floor, double stop_at, Progress& progress) {
  progress.method = penalty_.has_l1 ? "proximal-newton" : exact_ ? "newton-cholesky" : "newton-cg";
  double loss = loss_.evaluate(scores.data(), nullptr, 0).value, value = loss + penalty_.value(u);
  double promise = std::abs(value);
  for (progress.outcome = Outcome::out_of_iterations; !progress.exhausted();) {
    z_.multiply_transposed(loss_.slopes.data(), loss_.outputs, gradient_.data());
    // The nearer the end, the more exactly the model is worth solving.
    const double enough = gain * std::abs(value) + floor,
                 nearness = std::sqrt(promise / (std::abs(value) + 1e-300));
    const bool solved =
        penalty_.has_l1
            ? solve_with_l1(std::max(1e-4 * promise * std::min(nearness, 1.0), 1e-3 * enough))
        : exact_ ? solve_exactly(nearness)
                 : solve_by_cg(std::clamp(nearness, 0.03, 0.3));

    // The L1 term is bounded above by its chord, which makes the search a smooth one.
    double linear = 0, quadratic = 0, slope = dot(gradient_.data(), step_.data(), size_);
    for (Index i = 0; i < size_; ++i) {
      linear += penalty_.l2[i] * u[i] * step_[i] +
                penalty_.l1[i] * (std::abs(u[i] + step_[i]) - std::abs(u[i]));
      quadratic += penalty_.l2[i] * step_[i] * step_[i];
    }
    slope += linear;
    promise = std::max(-slope / 2, 0.0);
    const double penalty = value - loss;
    const auto at = [&](double t) {
      const LinePoint point = loss_.evaluate(scores.data(), step_scores_.data(), t);
      loss = point.value;
      return LinePoint{t, loss + penalty + t * (linear + t * quadratic / 2),
                       point.slope + linear + t * quadratic};
    };
    double length = 0;
    if (slope < 0) {
      z_.multiply(step_.data(), loss_.outputs, step_scores_.data());
      // Below the floor, values are too coarse to judge a step by.
      length = promise <= floor && loss_.has_tail()
                   ? at(1).step
                   : search_line(at, {0, value, slope}, promise <= enough && marches == 0 ? 1 : 0.1,
                                 penalty_.has_l1 ? 1 : 1e6)
                         .step;
      add_scaled(u.data(), step_.data(), size_, length);
      drift_ += loss_.has_tail() ? length * last_move() : INFINITY;
      add_scaled(scores.data(), step_scores_.data(), std::ssize(scores), length);
    }
    progress.record(value = loss + penalty_.value(u));
    if (exact_ && !penalty_.has_l1 && !solved) {
      may_sample_ = length > 0.5 && progress.iterations() < 10;
      if (std::isfinite(value) && value > stop_at) continue;
    }

    if (!std::isfinite(value) || std::isnan(slope))
      return progress.outcome = Outcome::diverged, promise;
    if (value <= stop_at) return progress.outcome = Outcome::separable, promise;
    const bool is_small = promise * std::max(length, 1.0) <= enough;
    const bool is_marching = is_small && length > 0 && loss_.has_tail() && last_move() > 0.5;
    marches = is_small ? marches + is_marching : 0;
    if (is_marching && marches < 30) continue;
    if (is_small && (solved || length == 0)) return progress.outcome = Outcome::converged, promise;
    if (length == 0)
      return progress.outcome =
                 promise <= 1e-12 * std::abs(value) ? Outcome::converged : Outcome::stalled,
             promise;
  }
  return promise;
}

}  // namespace gramian
