#include "optimize/descent.hpp"

#include "blas/copy.hpp"
#include "blas/gemv.hpp"
#include "blas/vector.hpp"
#include "core/thread_pool.hpp"
#include "factor/cholesky.hpp"

namespace gramian {
namespace {

using V = Vec<double>;

// Like |diag H|, but where an entry is tiny beside its row, the row measures the variable.
void measure_variables(ConstMatrix<double> hessian, std::span<double> sizes) {
  const Index n = hessian.rows;
  for (Index i = 0; i < n; ++i) sizes[i] = max_abs(hessian.at(i, 0), n);
  const double top = max_abs(sizes.data(), n);
  for (Index i = 0; i < n; ++i) {
    const double size = top > 0 ? std::max(std::abs(hessian(i, i)), sizes[i] / top * sizes[i]) : 1;
    sizes[i] = size > 0 ? size : top;
  }
}

// How far along `direction` a point inside the sphere reaches it.
double distance_to_sphere(const double* from, Values direction, double radius) {
  const Index n = std::ssize(direction);
  const double length = norm(direction.data(), n), inside = norm(from, n) / radius;
  const double ahead = dot(from, direction.data(), n) / length / radius;
  return (std::sqrt(ahead * ahead + std::max(1 - inside * inside, 0.0)) - ahead) * radius / length;
}

}  // namespace

double inner_product(Values a, const double* b) { return dot(a.data(), b, std::ssize(a)); }

double euclidean_length(Values a) { return norm(a.data(), std::ssize(a)); }

double largest_entry(Values a) {
  return all_finite(a.data(), std::ssize(a)) ? max_abs(a.data(), std::ssize(a)) : kNaN<double>;
}

void move_along(Values x, const double* direction, double step, double* to) {
  for_each_vector<double>(0, std::ssize(x), [&](Index i, auto lanes) {
    lanes.store(to + i, mul_add(V(step), lanes.load(direction + i), lanes.load(&x[i])));
  });
}

void move_along(Values x, const double* direction, double step, Bounds bounds, double* to) {
  for_each_vector<double>(0, std::ssize(x), [&](Index i, auto lanes) {
    const V move = lanes.load(direction + i) * step, moved = lanes.load(&x[i]) + move;
    const V lower = lanes.load(bounds.lower + i), upper = lanes.load(bounds.upper + i);
    const V slack = 4 * kEpsilon<double> * abs(move);
    lanes.store(to + i, select(moved - slack <= lower, lower,
                               select(moved + slack >= upper, upper, moved)));
  });
}

void free_gradient(Values x, const double* gradient, Bounds bounds, double* to) {
  for_each_vector<double>(0, std::ssize(x), [&](Index i, auto lanes) {
    const V g = lanes.load(gradient + i), at = lanes.load(&x[i]);
    const V bound = select(g > V(0), lanes.load(bounds.lower + i), lanes.load(bounds.upper + i));
    lanes.store(to + i, select(at == bound, V(0), g));
  });
}

double raise_peaks(Values gradient, double* peaks) {
  V most(0);
  for_each_vector<double>(0, std::ssize(gradient), [&](Index i, auto lanes) {
    const V size = abs(lanes.load(&gradient[i])), peak = xsimd::max(size, lanes.load(peaks + i));
    lanes.store(peaks + i, peak);
    most = xsimd::max(most, size / select(peak > V(0), peak, V(1)));
  });
  return largest_lane<double>(most);
}

// H ← (I - s yᵀ / sᵀy) H (I - y sᵀ / sᵀy) + weight s sᵀ / sᵀy, which is H + s uᵀ + u sᵀ.
void update_inverse(Matrix<double> inverse, const double* step, const double* change,
                    double weight) {
  const Index n = inverse.rows;
  const Scratch<double> u(n);
  gemv<double>(u.column(), Update::assign, inverse, column_view(change, n));
  const double overlap = dot(step, change, n), share = weight + dot(u.data(), change, n) / overlap;
  for (Index i = 0; i < n; ++i) u[i] = (share / 2 * step[i] - u[i]) / overlap;
  parallel_rows(n, n, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      double* const row = inverse.at(i, 0);
      const V step_i(step[i]), u_i(u[i]);
      for_each_vector<double>(0, n, [&](Index j, auto lanes) {
        const V added = step_i * lanes.load(&u[j]) + u_i * lanes.load(step + j);  // symmetric
        lanes.store(row + j, lanes.load(row + j) + added);
      });
    }
  });
}

double newton_step(ConstMatrix<double> hessian, const double* gradient, double last_shift,
                   double* step) {
  const Index n = hessian.rows;
  for (Index i = 0; i < n; ++i) step[i] = -gradient[i];
  if (!is_finite(hessian)) return kNaN<double>;
  const ScratchMatrix<double> l(n, n);
  const Scratch<double> sizes(n, 0);
  const auto factors = [&](double shift) {
    copy(hessian, l.view());
    for (Index i = 0; i < n; ++i) l(i, i) += shift * sizes[i];
    return bool(factor_cholesky(l.view()));
  };

  double shift = 0;
  if (!factors(0)) {
    measure_variables(hessian, sizes);
    shift = last_shift > 0 ? std::max(last_shift / 8, 1e-12) : 1e-3;
    for (Index i = 0; i < n; ++i) shift = std::max(shift, -2 * hessian(i, i) / sizes[i]);
    for (; !factors(shift); shift *= 4) {
      if (std::isinf(shift)) return kNaN<double>;
    }
  }
  solve_cholesky<double>(l.view(), column_view(step, n));
  return shift;
}

double truncated_cg(FunctionRef<void(const double* v, double* product)> hessian, Values gradient,
                    double radius, double accuracy, double* step) {
  const Index n = std::ssize(gradient);
  // The residual and the direction are kept near 1, so that their squares are in range.
  const double unit = unit_scale(max_abs(gradient.data(), n));
  Vector residual(gradient.begin(), gradient.end()), product(n);
  scale(residual.data(), n, -unit);
  Vector direction = residual;
  std::fill_n(step, n, 0.0);
  double squares = dot(residual.data(), residual.data(), n), change = 0;
  const double enough = accuracy * accuracy * squares;

  for (Index k = 0; k < 20 * n && squares > enough; ++k) {
    hessian(direction.data(), product.data());
    const double curvature = dot(direction.data(), product.data(), n);
    if (!std::isfinite(curvature)) return kNaN<double>;
    const double fall = squares / unit, to_minimum = curvature > 0 ? fall / curvature : INFINITY;
    const double to_edge =
        std::isinf(radius) ? radius : distance_to_sphere(step, direction, radius);
    const double length = std::min(to_minimum, to_edge);
    if (std::isinf(length)) break;
    add_scaled(step, direction.data(), n, length);
    change += length * (length * curvature / 2 - fall);
    if (length == to_edge) break;
    add_scaled(residual.data(), product.data(), n, -length * unit);
    const double before = std::exchange(squares, dot(residual.data(), residual.data(), n));
    move_along(residual, direction.data(), squares / before, direction.data());
  }
  return change;
}

}  // namespace gramian
