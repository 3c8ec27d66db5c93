// With A_l the inputs of layer l and a column of ones, and Δ_l the slopes at its sums,
//
//   A_{l+1} = f(A_l W_l),    Δ_{l-1} = f' ∘ Δ_l W_lᵀ,    gradient of W_l = A_lᵀ Δ_l.
//
// A batch takes two rounds of tasks, however deep the network. In the first, each takes some rows
// forwards and back. In the second, each forms tiles of the gradient and at once moves those
// weights, so that the gradient never goes to memory. No task splits a sum.
#include <numeric>

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "network/activation.hpp"
#include "network/inputs.hpp"
#include "network/layer.hpp"
#include "network/output.hpp"

namespace gramian::network {
namespace {

constexpr Index kPassRows = 256;                    // a longer batch is summed over several passes
constexpr Index kTaskRows = 64;                     // at most, in the first round
constexpr Index kPatchRows = 48, kPatchStrips = 6;  // of W, in the second

template <Real T>
class Backpropagation final : public Trainer {
 public:
  Backpropagation(const Architecture& net, const TrainingSet& data, Index longest_batch)
      : net_(net), data_(data), inputs_(data), costs_(std::min(longest_batch, kPassRows)) {
    layers_.reserve(net.layers());
    for (Index l = 0; l < net.layers(); ++l) {
      const Strips<T>& layout = layers_
                                    .emplace_back(net.sizes[l], net.sizes[l + 1],
                                                  std::ssize(costs_), l == 0, data.x.is_sparse())
                                    .layout;
      work_per_row_ += 2 * double(layout.size());
      for (Index s = 0; s < layout.count(); s += kPatchStrips) {
        for (Index i = 0; i < layout.rows; i += kPatchRows) {
          patches_.push_back({l,
                              {i, std::min(i + kPatchRows, layout.rows)},
                              {s, std::min(s + kPatchStrips, layout.count())}});
        }
      }
    }
    allocate(parameters);
  }

  void set(Part part, const double* from) override {
    for_each_strip(part, [&](Layer<T>& layer, Index s, Matrix<T> strip, Index offset) {
      copy(Matrix<const double>{from + offset, strip.rows, strip.cols, layer.layout.cols, 1},
           strip);
      if (part == parameters) layer.turn({0, layer.inputs()}, s);
    });
  }

  void get(Part part, double* to) override {
    for_each_strip(part, [&](Layer<T>& layer, Index, Matrix<T> strip, Index offset) {
      copy(strip, Matrix<double>{to + offset, strip.rows, strip.cols, layer.layout.cols, 1});
    });
  }

  std::pair<Cost, Cost> epoch(std::span<const Index> rows, Index batch_size, Step step) override {
    allocate(first_moments), allocate(second_moments);
    const Index n = std::ssize(rows);
    // Dividing by a batch's own weight would cancel the weights of small batches.
    const double mean_weight = weight_of(rows) / double(n);
    Cost mean, first;
    for (Index begin = 0; begin < n; begin += batch_size, ++step.number) {
      const Index size = std::min(batch_size, n - begin);
      const Stepper<T> stepper(step);
      const Cost cost = run(rows.subspan(begin, size), mean_weight * double(size), &stepper);
      if (begin == 0) first = cost;
      mean.minimized += cost.minimized * double(size) / double(n);
      mean.reported += cost.reported * double(size) / double(n);
      if (!std::isfinite(cost.minimized)) break;
    }
    return {mean, first};
  }

  Cost differentiate(std::span<const Index> rows) override {
    return run(rows, weight_of(rows), nullptr);
  }

 private:
  struct Patch {
    Index layer;
    Range rows, strips;
    double squares = 0;  // of its weights
  };

  void allocate(Part part) {
    for (Layer<T>& layer : layers_) layer.parts[part].resize(layer.layout.size());
  }

  // Also gives each strip's offset in the vector of all parameters.
  template <class Visit>
  void for_each_strip(Part part, const Visit& visit) {
    allocate(part);
    Index offset = 0;
    for (Layer<T>& layer : layers_) {
      for (Index s = 0; s < layer.layout.count(); ++s) {
        const Range columns = layer.layout.columns(s);
        visit(layer, s, layer.strip(part, s).left(columns.size()), offset + columns.begin);
      }
      offset += layer.layout.rows * layer.layout.cols;
    }
  }

  double weight_of(std::span<const Index> rows) const {
    if (!data_.x.weights) return double(rows.size());
    double total = 0;
    for (const Index i : rows) total += data_.x.weights[i];
    return total;
  }

  Cost run(std::span<const Index> batch, double weight, const Stepper<T>* stepper) {
    const Index n = std::ssize(batch), most = std::ssize(costs_), k = net_.sizes.back();
    const double decay = data_.alpha / weight;
    if (n > most || !stepper) allocate(gradient);
    Cost cost;
    for (Index begin = 0; begin < n; begin += most) {
      const Pass<T> pass{std::min(most, n - begin), begin == 0, begin + most >= n, T(decay),
                         stepper};
      const std::span<const Index> rows = batch.subspan(begin, pass.rows);
      if (data_.x.is_sparse()) inputs_.gather_sparse(rows);

      const double work = work_per_row_ * double(pass.rows + 2 * kTileRows);
      const Index tiles = ceil_div(pass.rows, kTileRows);
      const Index wanted = work < kParallelWork ? 1 : 2 * available_threads();
      const Index tasks = std::min(tiles, std::max(wanted, ceil_div(pass.rows, kTaskRows)));
      parallel_for(tasks, work, [&](Index t) {
        const auto edge = [&](Index u) {
          return std::min(tiles * u / tasks * kTileRows, pass.rows);
        };
        propagate(rows, {edge(t), edge(t + 1)}, weight);
      });
      parallel_for(std::ssize(patches_), work, [&](Index t) {
        descend(patches_[t], pass);
        if (t % 64 == 63) checkpoint();
      });

      for (Index i = 0; i < pass.rows; ++i)
        cost.minimized += costs_[i].minimized, cost.reported += costs_[i].reported;
      checkpoint();
    }
    double penalty = 0;
    for (const Patch& patch : patches_) penalty += decay / 2 * patch.squares;
    const double unit = std::accumulate(data_.loss_units, data_.loss_units + k, 0.0) /
                        double(net_.output == Activation::identity ? 1 : k);
    return {cost.minimized + penalty, cost.reported + penalty * unit};
  }

  // The first round, for the rows `mine` of a pass.
  void propagate(std::span<const Index> pass, Range mine, double weight) {
    const std::span<const Index> rows = pass.subspan(mine.begin, mine.size());
    const auto own = [&](Matrix<T> all) { return all.row_range(mine.begin, mine.end); };
    if (!data_.x.is_sparse()) inputs_.gather_dense(rows, own(layers_[0].a));
    const Index last = net_.layers() - 1;
    for (Index l = 0; l <= last; ++l) {
      Layer<T>& layer = layers_[l];
      const Matrix<T> z = own(l == last ? layer.deltas : layers_[l + 1].a);
      for (Index s = 0; s < layer.layout.count(); ++s) {
        const Matrix<T> w = layer.strip(parameters, s);
        const Matrix<T> sums = z.block(0, layer.layout.edges[s], z.rows, w.cols);
        l == 0 && data_.x.is_sparse() ? multiply_strip<T>(sums, inputs_.by_row, mine.begin, w)
                                      : multiply_strip<T>(sums, own(layer.a), w);
        pause(w);
      }
      if (l == last) break;
      activate(net_.hidden, z.left(layer.layout.edges.back()));
      for (Index i = 0; i < z.rows; ++i) z(i, layer.layout.cols) = 1;
    }

    const Matrix<T> outputs = own(layers_[last].deltas);
    const Scratch<double> storage(outputs.size());
    const Matrix<double> scores = as_rows(storage.data(), outputs.rows, outputs.cols);
    copy(outputs, scores);
    score_rows(net_.output, data_, rows, weight, scores, &costs_[mine.begin]);
    copy(scores, outputs);

    for (Index l = last; l > 0; --l) {
      Layer<T>& layer = layers_[l];
      const Matrix<T> before = own(layers_[l - 1].deltas).left(layer.turned_layout.edges.back());
      for (Index s = 0; s < layer.turned_layout.count(); ++s) {
        const Matrix<T> w = layer.turned_layout.strip(layer.turned.data(), s);
        multiply_strip<T>(before.block(0, layer.turned_layout.edges[s], before.rows, w.cols),
                          own(layer.deltas), w);
        pause(w);
      }
      apply_slope<T>(net_.hidden, own(layer.a), before);
    }
  }

  static void pause(Matrix<T> strip) {
    if (strip.rows > 1000) checkpoint();
  }

  // The second round.
  void descend(Patch& patch, const Pass<T>& pass) {
    Layer<T>& layer = layers_[patch.layer];
    alignas(kCacheLine) T storage[kTileRows * kTileCols<T>];
    double squares = 0;
    for (Index i = patch.rows.begin; i < patch.rows.end; i += kTileRows) {
      const Index rows = std::min<Index>(kTileRows, patch.rows.end - i);
      for (Index s = patch.strips.begin; s < patch.strips.end; ++s) {
        const Index j = layer.layout.edges[s], width = layer.layout.edges[s + 1] - j;
        const Matrix<T> tile = as_rows(storage, rows, width);
        const Matrix<T> deltas = layer.deltas.block(0, j, pass.rows, width);
        const Index offset = layer.layout.rows * j + i * width;
        if (pass.stepper) layer.prefetch_state(offset, tile.size());
        if (patch.layer == 0 && data_.x.is_sparse()) {
          multiply_strip<T>(tile, inputs_.by_column, i, deltas);
        } else {
          multiply_strip<T>(tile, layer.a.block(0, i, pass.rows, rows).transposed(), deltas);
        }
        squares += layer.absorb(offset, tile, std::min(rows, layer.inputs() - i) * width, pass);
      }
    }
    patch.squares = squares;
    if (!pass.is_last || !pass.stepper) return;
    for (Index s = patch.strips.begin; s < patch.strips.end; ++s) layer.turn(patch.rows, s);
  }

  Architecture net_;
  TrainingSet data_;
  Inputs<T> inputs_;
  List<Cost> costs_;  // of each row in a pass
  std::vector<Layer<T>> layers_;
  std::vector<Patch> patches_;
  double work_per_row_ = 0;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(const Architecture& net, const TrainingSet& data, bool single,
                                      Index longest_batch) {
  if (single) return std::make_unique<Backpropagation<float>>(net, data, longest_batch);
  return std::make_unique<Backpropagation<double>>(net, data, longest_batch);
}

}  // namespace gramian::network
