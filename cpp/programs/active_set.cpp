// Frees the variable that the residual pulls hardest, then moves the free ones towards their
// least-squares values, and fixes any that meets a bound. The free columns are held as QR, by
// Gram-Schmidt with a second pass, so the condition number is never squared.
#include "core/cancellation.hpp"
#include "programs/algebra.hpp"
#include "programs/squares.hpp"

namespace gramian::programs {
namespace {

constexpr double kNoise = 2 * kEpsilon<double>;

class ActiveSet {
 public:
  ActiveSet(const BoundedSquares& problem, double* x)
      : problem_(problem),
        m_(problem.columns.cols),
        n_(problem.columns.rows),
        most_(std::min(m_, n_)),
        x_(x),
        q_(most_, m_),
        r_columns_(most_, most_),
        outside_(m_),
        inside_(most_),
        step_(most_),
        pulls_(n_),
        free_(most_) {
    problem.residual(x, outside_.data());
  }

  void run(Index most_iterations, BoundedFit& fit) {
    for (int refreshes = 0;; checkpoint_if_large()) {
      if (!free_one()) {
        // The updates have gathered rounding errors, which may hide a pull.
        if (fresh_ || ++refreshes > 5) break;
        problem_.residual(x_, outside_.data());
        std::fill_n(inside_.data(), k_, 0.0);
        project(outside_.data(), inside_.data()), project(outside_.data(), inside_.data());
        fresh_ = true;
      } else if (fit.iterations < most_iterations) {
        ++fit.iterations, fresh_ = false;
      } else {
        return;
      }
      while (!descend()) fresh_ = false;
    }
    fit.converged = true;
  }

 private:
  void checkpoint_if_large() const {
    if (m_ * n_ > 10'000) checkpoint();
  }

  // y += A x, without the overhead that a small product cannot afford.
  static void add_dots(double* y, View a, const double* x) {
    if (a.size() > 256) return apply(y, Update::add, a, x);
    for (Index i = 0; i < a.rows; ++i) y[i] += dot(a.at(i, 0), x, a.cols);
  }

  // Moves the part of v that Q spans into `coordinates`.
  void project(double* v, double* coordinates) {
    std::fill_n(step_.data(), k_, 0.0);
    add_dots(step_.data(), q_.top(k_), v);
    add_scaled(coordinates, step_.data(), k_, 1.0);
    if (k_ * m_ > 256) return apply(v, Update::subtract, q_.top(k_).transposed(), step_.data());
    for (Index t = 0; t < k_; ++t) add_scaled(v, q_.at(t, 0), m_, -step_[t]);
  }

  bool free_one() {
    const double left = norm(outside_.data(), m_);
    if (k_ == most_ || left <= kNoise * max_abs(problem_.b, m_)) return false;
    std::ranges::fill(pulls_, 0);
    add_dots(pulls_.data(), problem_.columns, outside_.data());
    for (Index t = 0; t < k_; ++t) pulls_[free_[t]] = 0;
    for (Index j = 0; j < n_; ++j) pulls_[j] *= problem_.yields(j, x_[j], pulls_[j]);
    while (true) {
      const Index j = argmax_abs(pulls_.data(), n_);
      if (!(std::abs(pulls_[j]) > kNoise * left)) return false;
      if (append(j)) return true;
      pulls_[j] = 0;
    }
  }

  // Refuses a column that the others span, or whose pull was rounding error.
  bool append(Index j) {
    double *const q = q_.at(k_, 0), *const r = r_columns_.at(k_, 0);
    std::copy_n(problem_.columns.at(j, 0), m_, q), std::fill_n(r, k_, 0.0);
    project(q, r);
    double length = norm(q, m_);
    if (length < 0.7) project(q, r), length = norm(q, m_);
    if (!(length > 50 * kNoise)) return false;
    scale(q, m_, 1 / length);
    const double share = dot(q, outside_.data(), m_);
    if (!(share * pulls_[j] > 0)) return false;
    add_scaled(outside_.data(), q, m_, -share);
    r[k_] = length, inside_[k_] = share, free_[k_++] = j;
    return true;
  }

  // Goes as far towards the least-squares point as the bounds allow. Says whether it got there.
  bool descend() {
    std::copy_n(inside_.data(), k_, step_.data());
    double length = 1, stop = 0;
    Index blocked = -1;
    for (Index t = k_ - 1; t >= 0; --t) {
      const double move = step_[t] /= r_columns_(t, t);
      add_scaled(step_.data(), r_columns_.at(t, 0), t, -move);
      const Index j = free_[t];
      const double bound = move > 0 ? problem_.upper[j] : problem_.lower[j];
      if (std::abs(bound - x_[j]) < length * std::abs(move))
        length = (bound - x_[j]) / move, stop = bound, blocked = t;
    }
    for (Index t = 0; t < k_; ++t) {
      const Index j = free_[t];
      x_[j] = std::clamp(x_[j] + length * step_[t], problem_.lower[j], problem_.upper[j]);
    }
    scale(inside_.data(), k_, 1 - length);
    if (blocked >= 0) x_[free_[blocked]] = stop, remove(blocked);
    return blocked < 0;
  }

  // Rotations restore the triangle, and leave in Q's last column what is no longer spanned.
  void remove(Index position) {
    for (Index t = position; t + 1 < k_; ++t) {
      const double a = r_columns_(t + 1, t), b = r_columns_(t + 1, t + 1);
      const double length = std::sqrt(a * a + b * b), cosine = a / length, sine = b / length;
      const auto rotate = [=](auto& u, auto& v) {
        std::tie(u, v) = std::tuple(cosine * u + sine * v, cosine * v - sine * u);
      };
      for (Index s = t + 1; s < k_; ++s) rotate(r_columns_(s, t), r_columns_(s, t + 1));
      rotate(inside_[t], inside_[t + 1]);
      double *const first = q_.at(t, 0), *const second = q_.at(t + 1, 0);
      for_each_vector<double>(0, m_, [&](Index i, auto lanes) {
        Vec<double> u = lanes.load(first + i), v = lanes.load(second + i);
        rotate(u, v);
        lanes.store(first + i, u), lanes.store(second + i, v);
      });
      std::copy_n(r_columns_.at(t + 1, 0), t + 1, r_columns_.at(t, 0));
      free_[t] = free_[t + 1];
    }
    --k_;
    add_scaled(outside_.data(), q_.at(k_, 0), m_, inside_[k_]);
  }

  const BoundedSquares& problem_;
  const Index m_, n_, most_;
  double* const x_;
  const ScratchMatrix<double> q_, r_columns_;  // each column is stored as a row
  const Scratch<double> outside_, inside_;     // b - Ax is outside + Q inside
  const Scratch<double> step_, pulls_;
  const Scratch<Index> free_;
  Index k_ = 0;
  bool fresh_ = true;
};

}  // namespace

void solve_by_active_set(const BoundedSquares& problem, Index most_iterations, double* x,
                         BoundedFit& fit) {
  ActiveSet(problem, x).run(most_iterations, fit);
}

}  // namespace gramian::programs
