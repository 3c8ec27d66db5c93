#include "network/network.hpp"

#include "bindings/samples.hpp"

namespace gramian::bindings {
namespace {

using network::Activation, network::Architecture, network::Trainer;

Architecture architecture(std::vector<Index> sizes, int hidden, int output) {
  require(sizes.size() > 1 && std::all_of(sizes.begin(), sizes.end(),
                                          [](Index n) { return n > 0 && n <= INT32_MAX; }),
          "A network needs at least one layer, and each layer at least one unit.");
  require(hidden >= 0 && hidden <= int(Activation::relu) && output >= 0 &&
              output <= int(Activation::softmax),
          "Unknown activation.");
  return {std::move(sizes), Activation(hidden), Activation(output)};
}

template <Real T>
py::array predict_as(const SampleArrays& x, const py::list& coefs, const py::list& intercepts,
                     int hidden, int output) {
  constexpr const char* kMismatch = "The shapes of coefs_, intercepts_ and X do not fit together.";
  require(coefs.size() == intercepts.size(), kMismatch);
  std::vector<Contiguous<T>> held;
  std::vector<const T*> weights, biases;
  std::vector<Index> sizes{x.cols};
  for (std::size_t l = 0; l < coefs.size(); ++l) {
    const Contiguous<T> w(coefs[l]), b(intercepts[l]);
    require(w.ndim() == 2 && w.shape(0) == sizes.back() && b.size() == w.shape(1), kMismatch);
    held.push_back(w), held.push_back(b);
    weights.push_back(w.data()), biases.push_back(b.data()), sizes.push_back(w.shape(1));
  }
  const Architecture net = architecture(std::move(sizes), hidden, output);
  Contiguous<T> result({x.rows, net.sizes.back()});
  const Matrix<T> outputs = as_rows(result.mutable_data(), x.rows, net.sizes.back());
  run_released(double(x.rows) * double(net.parameters()),
               [&] { network::predict<T>(net, x, weights, biases, outputs); });
  return result;
}

py::array network_outputs(py::handle x, const py::list& coefs, const py::list& intercepts,
                          int hidden, int output, bool single) {
  return (single ? predict_as<float> : predict_as<double>)(SampleArrays(x, py::none()), coefs,
                                                           intercepts, hidden, output);
}

// Of these rows and those that gave the `earlier` result, unless that is None.
py::tuple running_moments(py::handle x_object, py::handle weights, const py::object& earlier,
                          double band, double most_fall) {
  const SampleArrays x(x_object, weights);
  ColumnSummary columns;
  run_released(double(x.entries()), [&] {
    columns = ColumnSummary(x);
    columns.presence = network::nonzero_shares(x);
    if (most_fall > 1) network::narrow_to_bulk(x, band, most_fall, columns);
  });
  if (!earlier.is_none()) {
    const py::tuple parts(earlier);
    const auto field = [&](int i) {
      const Doubles values(parts[i]);
      require(values.size() == x.cols, "The stored state of this model does not fit X and y.");
      return Vector(values.data(), values.data() + x.cols);
    };
    ColumnSummary before;
    before.weight = parts[0].cast<double>();
    before.mean = field(1), before.deviation = field(2), before.presence = field(3);
    columns.merge(before);
  }
  return py::make_tuple(columns.weight, to_array(columns.mean), to_array(columns.deviation),
                        to_array(columns.presence));
}

// A trainer, and the arrays that it reads.
class NetworkTrainer {
 public:
  NetworkTrainer(py::handle x, py::handle weights, Doubles y, Doubles centres, Doubles factors,
                 Doubles loss_units, const Indices& sizes, int hidden, int output, double alpha,
                 bool single, Index longest_batch)
      : x_(x, weights), held_{y, centres, factors, loss_units} {
    const Architecture net =
        architecture({sizes.data(), sizes.data() + sizes.size()}, hidden, output);
    const Index k = net.sizes.back();
    const bool has_labels = net.output == Activation::softmax;
    require(net.sizes[0] == x_.cols && centres.size() == x_.cols && factors.size() == x_.cols &&
                loss_units.size() == k && y.size() == x_.rows * (has_labels ? 1 : k) &&
                (k > 1 || !has_labels) && longest_batch > 0,
            "The network does not fit X and y.");
    require(x_.is_sparse() || (x_.dense.dtype == (single ? Dtype::float32 : Dtype::float64) &&
                               (x_.dense.col_stride == 1 || x_.cols == 1)),
            "A network trains on contiguous rows of its own type.");
    const double* const targets = class_numbers(x_, y, has_labels ? k : 1);
    size_ = net.parameters();
    trainer_ =
        make_trainer(net, {x_, centres.data(), factors.data(), targets, loss_units.data(), alpha},
                     single, longest_batch);
  }

  void set(int part, const Doubles& values) {
    require(values.size() == size_, "The stored state of this model does not fit its layers.");
    trainer_->set(part_of(part), values.data());
  }

  Doubles get(int part) {
    Doubles values(size_);
    trainer_->get(part_of(part), values.mutable_data());
    return values;
  }

  py::tuple epoch(const Indices& order, Index batch_size, int rule, double rate, double keep,
                  double keep_square, double epsilon, double steps) {
    const std::span<const Index> rows = x_.indices(order, x_.rows);
    require(batch_size > 0 && rule >= 0 && rule <= network::Step::nesterov, "Unknown step.");
    const network::Step step{network::Step::Rule(rule), rate, keep, keep_square, epsilon, steps};
    std::pair<network::Cost, network::Cost> costs;
    run_released(kLong, [&] { costs = trainer_->epoch(rows, batch_size, step); });
    return py::make_tuple(costs.first.minimized, costs.first.reported, costs.second.minimized);
  }

  double differentiate(const Indices& chosen) {
    const std::span<const Index> rows = x_.indices(chosen, x_.rows);
    double cost = 0;
    run_released(kLong, [&] { cost = trainer_->differentiate(rows).minimized; });
    return cost;
  }

  py::tuple minimize(double tolerance, Index most_iterations, Index most_evaluations,
                     py::handle on_iteration) {
    Progress progress = make_progress(tolerance, most_iterations, on_iteration);
    Doubles start = get(Trainer::parameters);
    const std::span<double> point(start.mutable_data(), size_);
    network::Cost cost;
    run_released(kLong, [&] {
      cost = network::minimize(*trainer_, x_.rows, point, most_evaluations, progress);
    });
    return py::make_tuple(name_of(progress.outcome), progress.iterations(), cost.minimized,
                          cost.reported);
  }

 private:
  static Trainer::Part part_of(int part) {
    require(part >= 0 && part <= Trainer::gradient, "Unknown part.");
    return Trainer::Part(part);
  }

  SampleArrays x_;
  std::array<Doubles, 4> held_;
  Index size_;
  std::unique_ptr<Trainer> trainer_;
};

}  // namespace

void bind_network(py::module_& module) {
  module.def("network_outputs", network_outputs).def("running_moments", running_moments);
  py::class_<NetworkTrainer>(module, "NetworkTrainer", py::module_local())
      .def(py::init<py::handle, py::handle, Doubles, Doubles, Doubles, Doubles, const Indices&, int,
                    int, double, bool, Index>())
      .def("set", &NetworkTrainer::set)
      .def("get", &NetworkTrainer::get)
      .def("epoch", &NetworkTrainer::epoch)
      .def("differentiate", &NetworkTrainer::differentiate)
      .def("minimize", &NetworkTrainer::minimize);
}

}  // namespace gramian::bindings
