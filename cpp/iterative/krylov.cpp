#include "iterative/krylov.hpp"

#include "blas/vector.hpp"

namespace gramian {

Index conjugate_gradients(Product a, Product precondition, Values b, double tolerance,
                          Index most_steps, double* x) {
  const Index n = std::ssize(b);
  Vector r(b.begin(), b.end()), z(n), direction(n);
  std::fill_n(x, n, 0.0);
  double overlap = 1, decrease = 0;
  for (Index step = 1;; ++step) {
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

LsqrResult lsqr(Product a, Product transposed, Vector u, double tolerance, double floor,
                Index most_steps, std::span<double> x) {
  const Index m = std::ssize(u), n = std::ssize(x);
  Vector v(n), image(std::max(m, n));
  // vector <- image - keep vector, normalized. Returns its length.
  const auto renew = [&](Vector& vector, double keep) {
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] = image[i] - keep * vector[i];
    const double length = norm(vector.data(), std::ssize(vector));
    if (length > 0) scale(vector.data(), std::ssize(vector), 1 / length);
    return length;
  };
  double residual = renew(u, -1);
  transposed(u.data(), image.data());
  double alpha = renew(v, 0), pivot = alpha, size = alpha, cosine = 1;
  Vector direction = v;

  for (Index step = 0;; ++step) {
    const bool converged = residual <= floor || alpha * std::abs(cosine) <= tolerance * size;
    if (converged || step >= most_steps) return {step, converged};
    a(v.data(), image.data());
    const double beta = renew(u, alpha);
    transposed(u.data(), image.data());
    alpha = renew(v, beta);
    size = std::max(size, std::hypot(alpha, beta));

    const double length = std::hypot(pivot, beta), sine = beta / length;
    cosine = pivot / length;
    pivot = -cosine * alpha;
    add_scaled(x.data(), direction.data(), n, cosine * residual / length);
    const double keep = sine * alpha / length;
    for (Index i = 0; i < n; ++i) direction[i] = v[i] - keep * direction[i];
    residual *= sine;
  }
}

}  // namespace gramian
