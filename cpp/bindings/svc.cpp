#include "svm/svc.hpp"

#include "bindings/similarity.hpp"
#include "blas/copy.hpp"

namespace gramian::bindings {
namespace {

py::array_t<std::int32_t> narrowed(std::span<const Index> values) {
  py::array_t<std::int32_t> array(std::ssize(values));
  std::ranges::transform(values, array.mutable_data(),
                         [](Index v) { return std::int32_t(std::min<Index>(v, INT32_MAX)); });
  return array;
}

void require_kernel_values(const Samples& x) {
  require(!x.is_sparse(), "A precomputed kernel must be dense.");
  require(is_finite(x.dense), "The kernel matrix X contains NaN or infinity.");
}

double scaled_gamma(py::handle x_object, py::handle weights) {
  const SampleArrays x(x_object, weights);
  double gamma = 0;
  run_released(double(x.entries()), [&] { gamma = svm::scaled_gamma(x); });
  return gamma;
}

py::tuple fit_pairs(py::handle spec, py::handle x_object, const Indices& numbers, Index classes,
                    const Doubles& costs, double tolerance, double cache_bytes, bool shrinking,
                    Index most_steps, py::handle on_round) {
  const SampleArrays x(x_object, py::none());
  require(classes >= 2 && numbers.size() == x.rows && costs.size() == x.rows,
          "Each row of X needs a class and a cost.");
  require(cache_bytes >= 0 && most_steps >= 0, "A limit must not be negative.");
  const auto labels = SampleArrays::indices(numbers, classes);
  svm::TrainingKernel source{x, {}};
  if (spec.is_none()) {
    require_kernel_values(x);
    require(x.rows == x.cols, "Precomputed matrix must be a square matrix.");
  } else {
    source.kernel = kernel_from(spec);
  }
  const svm::Settings settings{tolerance, cache_bytes, shrinking, most_steps,
                               make_progress(tolerance, 1, on_round).on_iteration};
  const Values bounds(costs.data(), costs.size());
  svm::Fit found;
  run_released(kLong,
               [&] { found = svm::fit_classifier(source, labels, classes, bounds, settings); });
  py::list outcomes;
  for (const Outcome outcome : found.outcomes) outcomes.append(name_of(outcome));
  return py::make_tuple(narrowed(found.support), narrowed(found.counts),
                        to_array(found.coef).reshape({classes - 1, std::ssize(found.support)}),
                        to_array(found.intercepts), narrowed(found.steps), outcomes);
}

// Without a `spec`, x holds kernel values and `support` the numbers of its columns.
Doubles decide(py::handle spec, py::handle x_object, const py::object& support,
               const Indices& counts, const Doubles& coef, const Doubles& intercepts) {
  constexpr const char* kAltered = "The internal representation of SVC was altered.";
  const SampleArrays x(x_object, py::none());
  const Index classes = counts.size(), pairs = svm::pair_count(classes);
  require(classes >= 2 && coef.ndim() == 2 && coef.shape(0) == classes - 1 &&
              intercepts.size() == pairs,
          kAltered);
  const Index size = coef.shape(1);
  Index unclaimed = size;
  for (const Index count : std::span(counts.data(), classes)) {
    require(count >= 0 && count <= unclaimed, kAltered);
    unclaimed -= count;
  }
  require(unclaimed == 0, kAltered);
  const svm::Machines machines{std::span(counts.data(), classes),
                               as_rows(coef.data(), classes - 1, size), intercepts.data()};
  Doubles decisions({x.rows, pairs});
  const Matrix<double> out = as_rows(decisions.mutable_data(), x.rows, pairs);
  const double effort = double(x.rows) * double(size + pairs);
  if (spec.is_none()) {
    const Indices numbers(support);
    require(numbers.size() == size, kAltered);
    require_kernel_values(x);
    const auto columns = SampleArrays::indices(numbers, x.cols);
    run_released(effort, [&] { svm::decide(machines, columns, x.dense, out); });
  } else {
    const Kernel kernel = kernel_from(spec);
    const SampleArrays vectors(support, py::none());
    require(vectors.rows == size && vectors.cols == x.cols, kAltered);
    run_released(effort * double(x.cols), [&] { svm::decide(machines, kernel, vectors, x, out); });
  }
  require(is_finite(out), "The decision function overflowed: X holds a value that is too large.");
  return decisions;
}

Doubles votes(const Doubles& decisions, Index classes, bool confidence) {
  require(classes >= 2 && classes <= INT32_MAX && decisions.ndim() == 2 &&
              decisions.shape(1) == svm::pair_count(classes),
          "There must be a decision for each pair of classes.");
  const Index rows = decisions.shape(0);
  Doubles found({rows, classes});
  const ConstMatrix<double> given = as_rows(decisions.data(), rows, decisions.shape(1));
  const Matrix<double> out = as_rows(found.mutable_data(), rows, classes);
  run_released(double(given.size()), [&] { svm::count_votes(given, confidence, out); });
  return found;
}

}  // namespace

void bind_svc(py::module_& module) {
  module.def("svc_scaled_gamma", scaled_gamma).def("svc_fit", fit_pairs);
  module.def("svc_decide", decide).def("svc_votes", votes);
}

}  // namespace gramian::bindings
