// A kernel or a distance: a function of one measure of two samples.
#pragma once

#include "core/matrix.hpp"

namespace gramian {

// In the order of KINDS in _similarity.py.
enum class KernelKind {
  linear,           // xᵀy
  polynomial,       // (gamma xᵀy + coef0)^degree
  sigmoid,          // tanh(gamma xᵀy + coef0)
  cosine,           // xᵀy / ‖x‖ ‖y‖, and 0 for a row of zeros
  rbf,              // exp(-gamma ‖x - y‖²)
  sqeuclidean,      // ‖x - y‖²
  euclidean,        // ‖x - y‖
  cosine_distance,  // 1 - cosine, as half the squared distance of unit vectors
  laplacian,        // exp(-gamma ‖x - y‖₁)
  manhattan,        // ‖x - y‖₁
};

// What is summed over the columns: x y, (x - y)² or |x - y|.
enum class Measure { product, squares, magnitudes };

struct Kernel {
  KernelKind kind = KernelKind::linear;
  double gamma = 1, coef0 = 0, degree = 1;

  Measure measure() const {
    if (kind <= KernelKind::cosine) return Measure::product;
    return kind < KernelKind::laplacian ? Measure::squares : Measure::magnitudes;
  }
  bool has_unit_rows() const {
    return kind == KernelKind::cosine || kind == KernelKind::cosine_distance;
  }

  // Turns measures into values of the kernel. Both have contiguous rows, and may be one view.
  void evaluate(ConstMatrix<double> measures, Matrix<double> values) const;
};

}  // namespace gramian
