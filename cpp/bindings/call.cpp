#include "bindings/call.hpp"

#include "core/cancellation.hpp"

namespace gramian::bindings {
namespace {

constexpr double kFewEntries = 2500;  // some microseconds of work

const char* name_of(Verdict::Kind kind) {
  constexpr const char* kNames[] = {"sound", "non_finite", "singular", "indefinite",
                                    "ill_conditioned"};
  return kNames[kind];
}

}  // namespace

void run_released(double entries, FunctionRef<void()> work) {
  if (entries <= kFewEntries) return work();
  const auto poll = [] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
  const py::gil_scoped_release released;
  const InterruptScope interrupts(poll);
  work();
}

void run(const Batch& batch, const Stack& a, Index extra, Dtype precision, py::handle on_trouble,
         FunctionRef<void(drivers::Job&)> driver) {
  drivers::Job job(precision);
  run_released(double(a.count()) * double(a.first.rows) * double(a.first.cols + extra),
               [&] { driver(job); });
  if (job.findings.empty()) return;

  std::sort(job.findings.begin(), job.findings.end(),
            [](const auto& x, const auto& y) { return x.matrix < y.matrix; });
  py::list shape, findings;
  for (const py::ssize_t size : batch.shape()) shape.append(size);
  for (const auto& [matrix, verdict] : job.findings) {
    findings.append(py::make_tuple(matrix, name_of(verdict.kind), verdict.value));
  }
  on_trouble(py::tuple(shape), findings);
}

}  // namespace gramian::bindings
