// Moves a run of parameters against their gradient.
#pragma once

#include "learn/moments.hpp"
#include "network/network.hpp"

namespace gramian::network {

template <Real T>
class Stepper {
  using V = Vec<T>;

 public:
  explicit Stepper(const Step& step)
      : rule_(step.rule),
        rate_(T(step.rate * (rule_ == Step::adam ? unbiasing(step) : 1))),
        keep_(T(step.keep)),
        keep_square_(T(step.keep_square)),
        epsilon_(T(step.epsilon)) {}

  // `slopes` are the loss's, and `decay` the penalty's curvature. Returns ‖w‖² before the move.
  GRAMIAN_NOINLINE T move(T* w, T* first, T* second, const T* slopes, Index n, T decay) const {
    const Stepper s = *this;  // which the stores below cannot alias
    V squares(0);
    for (Index i = 0; i < n; i += kLanes<T>) {
      const V weight = load(w + i), g = mul_add(V(decay), weight, load(slopes + i));
      V mean, direction;
      if (s.rule_ == Step::adam) {
        const V square =
            running_average(load(second + i), mul_add(g, g, V(kTiny * kTiny)), s.keep_square_);
        store(second + i, square);
        mean = running_average(load(first + i), g, s.keep_);
        direction = s.rate_ * mean / (sqrt(square) + s.epsilon_);
      } else {
        mean = mul_add(V(s.keep_), load(first + i), s.rate_ * g);
        direction = s.rule_ == Step::nesterov ? mul_add(V(s.keep_), mean, s.rate_ * g) : mean;
      }
      store(first + i, flushed(mean));
      store(w + i, flushed(weight - direction));
      squares = mul_add(weight, weight, squares);
    }
    return xsimd::reduce_add(squares);
  }

 private:
  // What belongs to an idle unit decays for ever, and would end among the slow subnormal numbers.
  static constexpr T kTiny = T(sizeof(T) == 4 ? 1e-16 : 1e-100);
  static GRAMIAN_INLINE V flushed(V x) { return select(abs(x) < V(kTiny), V(0), x); }

  static double unbiasing(const Step& step) {
    return std::sqrt(gathered_share(step.keep_square, step.number + 1)) /
           gathered_share(step.keep, step.number + 1);
  }

  Step::Rule rule_;
  T rate_, keep_, keep_square_, epsilon_;
};

}  // namespace gramian::network
