// Multilayer perceptrons. Layer l maps a row a to f(a W + b), where f is the hidden activation
// or, in the last layer, the output's. The latter also chooses the loss.
#pragma once

#include <memory>

#include "data/samples.hpp"
#include "optimize/progress.hpp"

namespace gramian::network {

enum class Activation { identity, logistic, tanh, relu, exp, softmax };

struct Architecture {
  std::vector<Index> sizes;  // from the inputs to the outputs
  Activation hidden, output;

  Index layers() const { return std::ssize(sizes) - 1; }
  // Parameters travel as one vector: layer after layer, the rows of W and then b.
  Index parameters() const {
    Index count = 0;
    for (Index l = 0; l < layers(); ++l) count += (sizes[l] + 1) * sizes[l + 1];
    return count;
  }
};

// Throws std::invalid_argument if X is not finite. Each W is contiguous by rows.
template <Real T>
void predict(const Architecture& net, const Samples& x, std::span<const T* const> weights,
             std::span<const T* const> biases, Matrix<T> outputs);

// The share of the weight on the rows where each column is not zero.
Vector nonzero_shares(const Samples& x);

// Where a few wild entries make up the deviation of a mostly full column, puts in the moments of
// the others, but divides no deviation by more than `most_fall`. Skips those within `band` of 1.
void narrow_to_bulk(const Samples& x, double band, double most_fall, ColumnSummary& summary);

// The network sees column j as (x - centres[j]) factors[j].
struct TrainingSet {
  Samples x;  // if dense, in contiguous rows of the network's type
  const double *centres, *factors;
  // For each row, the class's number under softmax; else a target per output, ±1 if logistic.
  const double* targets;
  const double* loss_units;  // what each output's loss counts for in Cost::reported
  double alpha;
};

// The mean loss, plus alpha ‖W‖² / 2 over the weight of a batch.
struct Cost {
  double minimized = 0, reported = 0;
};

struct Step {
  enum Rule { adam, momentum, nesterov } rule;
  double rate, keep, keep_square, epsilon;
  double number;  // how many steps came before
};

class Trainer {
 public:
  enum Part { parameters, first_moments, second_moments, gradient };

  virtual ~Trainer() = default;
  virtual void set(Part part, const double* from) = 0;
  virtual void get(Part part, double* to) = 0;

  // Takes a step on each batch of `rows` in turn. Returns the mean of their costs, and the first.
  virtual std::pair<Cost, Cost> epoch(std::span<const Index> rows, Index batch_size, Step step) = 0;
  // Leaves the gradient in its Part.
  virtual Cost differentiate(std::span<const Index> rows) = 0;
};

// `longest_batch` sizes the workspace.
std::unique_ptr<Trainer> make_trainer(const Architecture& net, const TrainingSet& data, bool single,
                                      Index longest_batch);

// Improves `parameters` by L-BFGS on all rows, until no slope exceeds the tolerance.
Cost minimize(Trainer& trainer, Index rows, std::span<double> parameters, Index most_evaluations,
              Progress& progress);

}  // namespace gramian::network
