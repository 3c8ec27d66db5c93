// The squared loss at coefficients that move, from a Gram matrix or from the data.
#pragma once

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "learn/coordinate_descent.hpp"

namespace gramian {

class Residual {
 public:
  // Lowers the objective until a sweep gains less than `gain`, and measures the result.
  virtual Descent improve(const Penalty& penalty, double gain, Index most_sweeps) = 0;
  virtual Values slopes() const = 0;

  Vector u;
  double squares = 0, initial_squares = 0, weight = 0;

 protected:
  ~Residual() = default;
};

// From the Gram matrix of [Z y], with the intercept eliminated.
class GramResidual final : public Residual {
 public:
  GramResidual(const Design& z, Vector gram, Vector weights, Vector start)
      : z_(z),
        p_(z.x.cols),
        size_(z.cols + 1),
        weights_(std::move(weights)),
        gram_(centred(std::move(gram), z.has_intercept)),
        quadratic_(as_rows(gram_.data(), size_, size_).block(0, 0, p_, p_), *this, Vector(p_)) {
    u = std::move(start);
    weight = sum_abs(weights_.data(), z.rows);
    initial_squares = gram_.back();
    // A start may lie far out between near twins, where the stored matrix is too coarse.
    if (max_abs(u.data(), p_) > 1e3) {
      (*this)(u.data(), quadratic_.slopes.data());
    } else {
      for (Index j = 0; j < p_; ++j) {
        if (u[j] != 0) quadratic_.move(j, u[j]);
      }
    }
    add_scaled(quadratic_.slopes.data(), products(), p_, -1.0);
    measure();
  }

  Descent improve(const Penalty& penalty, double gain, Index most_sweeps) override {
    const Descent descent = descend(quadratic_, penalty, gain, most_sweeps, std::span(u).first(p_));
    measure();
    return descent;
  }
  Values slopes() const override { return quadratic_.slopes; }

  // The centred Gram matrix times v, from the data.
  void operator()(const double* v, double* out) const {
    Vector whole(v, v + p_), image(z_.cols);
    if (z_.has_intercept) whole.push_back(-dot(v, means_.data(), p_));
    z_.gram_product(weights_.data(), whole.data(), image.data());
    if (z_.has_intercept) add_scaled(image.data(), means_.data(), p_, -image[p_]);
    std::copy_n(image.data(), p_, out);
  }

 private:
  const double* products() const { return &gram_[(size_ - 1) * size_]; }

  Vector centred(Vector gram, bool intercept) {
    if (!intercept) return gram;
    const Vector sums(&gram[p_ * size_], &gram[(p_ + 1) * size_]);
    for (Index i = 0; i < size_; ++i) {
      means_.push_back(sums[i] / sums[p_]);
      const double before = gram[i * size_ + i];
      add_scaled(&gram[i * size_], sums.data(), size_, -means_[i]);
      // A column that is constant on these rows leaves only rounding noise.
      if (gram[i * size_ + i] <= 1e-14 * before) constant_.push_back(i);
    }
    for (const Index i : constant_) {
      fill(as_rows(gram.data(), size_, size_).row(i), 0);
      fill(as_rows(gram.data(), size_, size_).col(i), 0);
    }
    return gram;
  }
  void measure() {
    squares = std::max(
        initial_squares - dot(u.data(), products(), p_) + dot(u.data(), slopes().data(), p_), 0.0);
    if (!means_.empty()) u[p_] = means_.back() - dot(u.data(), means_.data(), p_);
  }

  const Design& z_;
  Index p_, size_;
  Vector weights_, means_;
  std::vector<Index> constant_;
  Vector gram_;
  GramQuadratic quadratic_;
};

// From the data itself, which is read once for each working set.
class DataResidual final : public Residual {
 public:
  DataResidual(const Design& z, Values y, Vector weights, Vector start)
      : z_(z), y_(y), weights_(std::move(weights)), slopes_(z.cols), residuals_(z.rows) {
    u = std::move(start);
    weight = sum_abs(weights_.data(), z.rows);
    for (Index i = 0; i < z.rows; ++i) initial_squares += weights_[i] * y[i] * y[i];
    measure();
  }

  Descent improve(const Penalty& penalty, double gain, Index most_sweeps) override {
    const Descent descent =
        descend_on_working_set(z_, weights_, slopes_, penalty, gain, most_sweeps, u);
    measure();
    return descent;
  }
  Values slopes() const override { return slopes_; }

 private:
  void measure() {
    const auto change = [&](Range rows, double* block) {
      for (Index i = rows.begin; i < rows.end; ++i, ++block)
        *block = weights_[i] * (residuals_[i] = *block - y_[i]);
    };
    z_.sweep(u.data(), 1, change, slopes_.data());
    squares = 0;
    for (Index i = 0; i < z_.rows; ++i) squares += weights_[i] * residuals_[i] * residuals_[i];
  }

  const Design& z_;
  Values y_;
  Vector weights_, slopes_, residuals_;
};

}  // namespace gramian
