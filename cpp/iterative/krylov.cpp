#include "iterative/krylov.hpp"

#include "blas/vector.hpp"
#include "core/cancellation.hpp"

namespace gramian {

Index conjugate_gradients(Product a, Product precondition, Values b, double tolerance,
                          Index most_steps, double* x) {
  const Index n = std::ssize(b);
  Vector r(b.begin(), b.end()), z(n), direction(n);
  std::fill_n(x, n, 0.0);
  double overlap = 1, decrease = 0;
  for (Index step = 1;; ++step, checkpoint()) {
    precondition(r.data(), z.data());
    const double last = std::exchange(overlap, dot(r.data(), z.data(), n));
    const double keep = step == 1 ? 0 : overlap / last;
    for (Index i = 0; i < n; ++i) direction[i] = z[i] + keep * direction[i];
    a(direction.data(), z.data());
    const double curvature = dot(direction.data(), z.data(), n);
    if (!(curvature > 0 && overlap > 0)) {
      if (step == 1) std::copy_n(direction.data(), n, x);
      return step;
    }
    const double length = overlap / curvature;
    add_scaled(x, direction.data(), n, length);
    add_scaled(r.data(), z.data(), n, -length);
    decrease += length * overlap;
    if (step >= most_steps || double(step) * length * overlap <= tolerance * decrease) return step;
  }
}

void lsqr(BidiagonalStep step, Vector u, FunctionRef<bool(const LsqrState&)> is_done,
          std::span<double> x) {
  const Index m = std::ssize(u), n = std::ssize(x);
  Vector v(n), image(n);
  // u keeps its length beta, and v is of unit length, which was alpha.
  double alpha = 0, beta = 0;
  const auto advance = [&](double keep) {
    step(v.data(), keep, u.data(), image.data());
    beta = norm(u.data(), m);
    const double inverse = beta > 0 ? 1 / beta : 0, last = beta;
    for (Index i = 0; i < n; ++i) v[i] = image[i] * inverse - last * v[i];
    alpha = norm(v.data(), n);
    if (alpha > 0) scale(v.data(), n, 1 / alpha);
  };
  advance(-1);
  Vector direction = v;
  double pivot = alpha;
  for (LsqrState state{0, beta, alpha, alpha}; !is_done(state) && alpha > 0; ++state.steps) {
    advance(alpha / beta);
    const double length = std::hypot(pivot, beta), sine = beta / length, cosine = pivot / length;
    pivot = -cosine * alpha;
    add_scaled(x.data(), direction.data(), n, cosine * state.residual / length);
    const double keep = sine * alpha / length;
    for (Index i = 0; i < n; ++i) direction[i] = v[i] - keep * direction[i];
    state.residual *= sine;
    state.gradient = std::abs(pivot);
    state.size = std::max(state.size, std::hypot(alpha, beta));
  }
}

}  // namespace gramian
