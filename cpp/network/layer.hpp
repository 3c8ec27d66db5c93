// What training keeps for one layer: W with the biases for a last row, its moments and gradient in
// the same layout, Wᵀ for the way back, and a pass's inputs and slopes.
#pragma once

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "network/step.hpp"
#include "network/strips.hpp"

namespace gramian::network {

// The rows of a batch that go through the network together.
template <Real T>
struct Pass {
  Index rows;
  bool is_first, is_last;
  T decay;
  const Stepper<T>* stepper;  // null to keep the gradient
};

template <Real T>
struct Layer {
  Layer(Index inputs, Index outputs, Index rows, bool is_first, bool is_sparse)
      : layout(inputs + 1, outputs),
        turned_layout(outputs, is_first ? 0 : inputs),
        turned(turned_layout.size()),
        a(allocate(a_storage, is_first && is_sparse ? 0 : rows, inputs + 1)),
        deltas(allocate(delta_storage, rows, outputs)) {}

  Index inputs() const { return layout.rows - 1; }
  Matrix<T> strip(Trainer::Part part, Index s) { return layout.strip(parts[part].data(), s); }

  // Brings Wᵀ up to date with some rows of a strip of W.
  void turn(Range rows, Index s) {
    const Range outputs = layout.columns(s);
    for (Index t = 0; t < turned_layout.count(); ++t) {
      const Range held = turned_layout.columns(t);
      const Index begin = std::max(rows.begin, held.begin),
                  n = std::min(rows.end, held.end) - begin;
      if (n <= 0) continue;
      copy(strip(Trainer::parameters, s).block(begin, 0, n, outputs.size()).transposed(),
           turned_layout.strip(turned.data(), t)
               .block(outputs.begin, begin - held.begin, outputs.size(), n));
    }
  }

  // What a step will need arrives while its tile of the gradient is summed.
  GRAMIAN_INLINE void prefetch_state(Index offset, Index count) const {
    for (Index at = offset; at < offset + count; at += kCacheLine / Index(sizeof(T))) {
      for (int part = 0; part < Trainer::gradient; ++part) prefetch(parts[part].data() + at);
    }
  }

  // Uses a tile of the gradient, whose entries after the first `weights` belong to biases. After
  // the last pass, returns the sum of the squared weights.
  T absorb(Index offset, Matrix<T> tile, Index weights, const Pass<T>& pass) {
    using enum Trainer::Part;
    const auto at = [&](Trainer::Part part) { return parts[part].data() + offset; };
    if (!pass.is_first) add_scaled(tile.data, at(gradient), tile.size(), T{1});
    if (pass.is_last && pass.stepper) {
      const auto move = [&](Index from, Index to, T decay) {
        return pass.stepper->move(at(parameters) + from, at(first_moments) + from,
                                  at(second_moments) + from, tile.data + from, to - from, decay);
      };
      if (weights < tile.size()) move(weights, tile.size(), 0);
      return move(0, weights, pass.decay);
    }
    if (pass.is_last) add_scaled(tile.data, at(parameters), weights, pass.decay);
    std::copy_n(tile.data, tile.size(), at(gradient));
    return pass.is_last ? dot(at(parameters), at(parameters), weights) : 0;
  }

  static Matrix<T> allocate(List<T>& storage, Index rows, Index cols) {
    storage.resize(rows * padded_stride<T>(cols));
    return {storage.data(), rows, cols, padded_stride<T>(cols), 1};
  }

  Strips<T> layout, turned_layout;
  List<T> parts[4], turned, a_storage, delta_storage;
  Matrix<T> a, deltas;
};

}  // namespace gramian::network
