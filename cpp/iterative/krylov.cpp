#include "iterative/krylov.hpp"

#include "blas/vector.hpp"
#include "iterative/basis.hpp"
#include "iterative/pieces.hpp"
#include "simd/lanes.hpp"

namespace gramian {
namespace {

class SymmetricProduct final : public LinearOperator {
 public:
  SymmetricProduct(Product product, Index n) : LinearOperator(n, n, INFINITY), product_(product) {}
  void apply(Transpose, const double* x, double* y) override { product_(x, y); }

 private:
  Product product_;
};

// y = A x. Returns x · y.
double apply_and_dot(LinearOperator& a, const double* x, double* y) {
  return a.stream(Transpose::no, x, [&](Range r, double* block) {
    std::copy_n(block, r.size(), y + r.begin);
    return dot(block, x + r.begin, r.size());
  });
}

// y = keep y + factor x. Returns y · y.
double blend(double* y, double keep, const double* x, double factor, Index n) {
  return sum_pieces(n, 3, [&](Range r) {
    return fold_sum<double>(r.size(), [=](Vec<double> sum, Index i, auto lanes) {
      const Index at = r.begin + i;
      const Vec<double> next =
          mul_add(Vec<double>(factor), lanes.load(x + at), lanes.load(y + at) * keep);
      lanes.store(y + at, next);
      return mul_add(next, next, sum);
    });
  });
}

// x += length p, and then p = z + keep p.
void move_and_turn(double* x, double length, double* p, const double* z, double keep, Range r) {
  for_each_vector<double>(r.begin, r.end, [=](Index i, auto lanes) {
    const Vec<double> old = lanes.load(p + i);
    lanes.store(x + i, mul_add(Vec<double>(length), old, lanes.load(x + i)));
    lanes.store(p + i, mul_add(Vec<double>(keep), old, lanes.load(z + i)));
  });
}

// Estimates ‖d‖ by rotating LSQR's upper bidiagonal factor into a lower one.
class LengthEstimate {
 public:
  double after(double diagonal, double above, double target) {
    const double pivot = -cosine_ * diagonal, rest = target - sine_ * diagonal * last_;
    const double length = std::hypot(settled_, rest / pivot), both = std::hypot(pivot, above);
    cosine_ = pivot / both, sine_ = above / both, last_ = rest / both;
    settled_ = std::hypot(settled_, last_);
    return length;
  }

 private:
  double cosine_ = -1, sine_ = 0, last_ = 0, settled_ = 0;
};

}  // namespace

// A step makes three passes: the product, the residual, and x together with the next direction.
CgState conjugate_gradients(LinearOperator& a, LinearOperator* inverse, Vector r,
                            const CgRule& rule, double* x) {
  const Index n = std::ssize(r);
  Vector image(n), direction(n);
  double *const p = direction.data(), *const z = inverse ? image.data() : r.data();
  // The residual is kept in units where its square is safe.
  CgState state{0, long_norm(r.data(), n)};
  const double unit = unit_scale(state.residual);
  double squares = blend(r.data(), unit, p, 0, n), overlap = 1, owed = 0;
  const auto settle = [&] {
    const double length = std::exchange(owed, 0);
    if (length != 0)
      for_pieces(n, 3, [&](Range s) { add_scaled(x + s.begin, p + s.begin, s.size(), length); });
  };
  while (!rule.is_done(state)) {
    const double last =
        std::exchange(overlap, inverse ? apply_and_dot(*inverse, r.data(), z) : squares);
    const double keep = state.steps == 0 ? 0 : overlap / last;
    for_pieces(n, 5, [&](Range s) { move_and_turn(x, owed, p, z, keep, s); });
    owed = 0;
    const double curvature = apply_and_dot(a, p, image.data()), length = overlap / curvature;
    if (!std::isfinite(curvature) || !std::isfinite(overlap)) state.residual = kNaN<double>;
    if (!std::isfinite(length) || length == 0) break;
    if (rule.needs_definite && !(curvature > 0 && overlap > 0)) break;
    squares = blend(r.data(), 1, image.data(), -length, n);
    owed = length / unit;
    state = {state.steps + 1, std::sqrt(squares) / unit, length * overlap};
    if (rule.reads_x) settle();
    checkpoint();
  }
  settle();
  return state;
}

Index conjugate_gradients(Product a, Product precondition, Values b, double tolerance,
                          Index most_steps, double* x) {
  const Index n = std::ssize(b);
  SymmetricProduct matrix(a, n), inverse(precondition, n);
  double decrease = 0;
  bool has_stopped = false;
  const auto is_done = [&](const CgState& state) {
    if (state.steps == 0) return false;
    decrease += state.gain;
    return has_stopped = state.steps >= most_steps ||
                         double(state.steps) * state.gain <= tolerance * decrease;
  };
  std::fill_n(x, n, 0.0);
  const Index steps =
      conjugate_gradients(matrix, &inverse, Vector(b.begin(), b.end()), {is_done, true}, x).steps;
  // Without curvature, the preconditioned gradient is still a way down.
  if (steps == 0) precondition(b.data(), x);
  return steps + !has_stopped;
}

void lsqr(BidiagonalStep step, Vector u, FunctionRef<bool(const LsqrState&)> is_done,
          std::span<double> x, double damp, double* variances) {
  const Index m = std::ssize(u), n = std::ssize(x);
  Vector v(n), image(n), direction(n);
  // u keeps its length beta. v has the length alpha until `move` makes it a unit vector.
  double alpha = 0, beta = 0;
  const auto advance = [&](double keep) {
    step(v.data(), keep, u.data(), image.data());
    beta = long_norm(u.data(), m);
    const double squares = blend(v.data(), -beta, image.data(), beta > 0 ? 1 / beta : 0, n);
    alpha = lanes::is_safe(squares) ? std::sqrt(squares) : norm(v.data(), n);
  };
  // Returns the squared length of the direction that it leaves.
  const auto move = [&](double length, double keep, double pivot) {
    return sum_pieces(n, 6, [&](Range r) {
      double squares = 0;
      for (Index i = r.begin; i < r.end; i += 1024) {
        const Range s{i, std::min(i + 1024, r.end)};
        for (Index j = i; variances && j < s.end; ++j)
          variances[j] += (direction[j] / pivot) * (direction[j] / pivot);
        squares += dot(&direction[i], &direction[i], s.size());
        if (alpha > 0) scale(&v[i], s.size(), 1 / alpha);
        move_and_turn(x.data(), length, direction.data(), v.data(), keep, s);
      }
      return squares;
    });
  };
  advance(-1);
  move(0, 0, 1);
  // `open` is the part of the residual that further steps can reduce, and `closed` the rest.
  double pivot = alpha, open = beta, closed = 0;
  LengthEstimate estimate;
  for (LsqrState state{0, beta, alpha, alpha}; !is_done(state) && alpha > 0; ++state.steps) {
    const double last_alpha = alpha;
    advance(alpha / beta);
    if (damp > 0) {
      const double damped = std::hypot(pivot, damp);
      closed = std::hypot(closed, open * (damp / damped));
      open *= std::exchange(pivot, damped) / damped;
    }
    const double length = std::hypot(pivot, beta), sine = beta / length, cosine = pivot / length;
    const double squares = move(cosine * open / length, -sine * alpha / length, length);
    state.length = estimate.after(length, sine * alpha, cosine * open);
    pivot = -cosine * alpha;
    open *= sine;
    state.residual = std::hypot(open, closed);
    state.gradient = std::abs(closed > 0 ? pivot * (open / state.residual) : pivot);
    state.size = std::max(state.size, std::hypot(alpha, beta));
    state.frobenius = std::hypot(state.frobenius, std::hypot(last_alpha, beta, damp));
    state.inverse_size = std::hypot(state.inverse_size, std::sqrt(squares) / length);
    checkpoint();
  }
}

}  // namespace gramian
