#include "network/activation.hpp"

#include "blas/vector.hpp"

namespace gramian::network {
namespace {

template <Real T, class Map>
void transform(Matrix<T> a, const Map& map) {
  if (a.row_stride == a.cols) a = as_rows(a.data, 1, a.size());
  for (Index i = 0; i < a.rows; ++i) {
    T* const row = a.at(i, 0);
    for_each_vector<T>(0, a.cols, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
      lanes.store(row + j, map(lanes.load(row + j)));
    });
  }
}

template <Real T>
void softmax(Matrix<T> a) {
  for (Index i = 0; i < a.rows; ++i) {
    const T top = *std::max_element(a.at(i, 0), a.at(i, a.cols));
    for (Index j = 0; j < a.cols; ++j) a(i, j) -= top;
  }
  activate(Activation::exp, a);
  for (Index i = 0; i < a.rows; ++i) scale(a.at(i, 0), a.cols, 1 / sum_abs(a.at(i, 0), a.cols));
}

}  // namespace

template <Real T>
void activate(Activation f, Matrix<T> a) {
  using V = Vec<T>;
  switch (f) {
    case Activation::identity: return;
    case Activation::logistic: return transform(a, [](V z) { return V(1) / (V(1) + exp(-z)); });
    case Activation::tanh: return transform(a, [](V z) { return tanh(z); });
    case Activation::relu: return transform(a, [](V z) { return select(z < V(0), V(0), z); });
    case Activation::exp: return transform(a, [](V z) { return exp(z); });
    case Activation::softmax: return softmax(a);
  }
}

template <Real T>
void apply_slope(Activation f, ConstMatrix<T> values, Matrix<T> deltas) {
  using V = Vec<T>;
  const auto apply = [&](const auto& times_slope) {
    for (Index i = 0; i < deltas.rows; ++i) {
      const T* const a = values.at(i, 0);
      T* const delta = deltas.at(i, 0);
      for_each_vector<T>(0, deltas.cols, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
        lanes.store(delta + j, times_slope(lanes.load(delta + j), lanes.load(a + j)));
      });
    }
  };
  if (f == Activation::logistic) apply([](V delta, V a) { return delta * a * (V(1) - a); });
  if (f == Activation::tanh) apply([](V delta, V a) { return delta * neg_mul_add(a, a, V(1)); });
  if (f == Activation::relu) apply([](V delta, V a) { return select(a == V(0), V(0), delta); });
}

template void activate(Activation, Matrix<float>);
template void activate(Activation, Matrix<double>);
template void apply_slope(Activation, ConstMatrix<float>, Matrix<float>);
template void apply_slope(Activation, ConstMatrix<double>, Matrix<double>);

}  // namespace gramian::network
