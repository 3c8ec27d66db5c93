#include "bindings/call.hpp"

#include <thread>
#include <utility>

#include "core/cancellation.hpp"
#include "drivers/drivers.hpp"

namespace gramian::bindings {
namespace {

constexpr double kFewEntries = 2500;  // some microseconds of work

const char* kind_name(Verdict::Kind kind) {
  constexpr const char* kNames[] = {"sound", "non_finite", "singular", "indefinite",
                                    "ill_conditioned"};
  return kNames[kind];
}

// Set while this thread runs a kernel without the GIL.
thread_local PyThreadState* suspended = nullptr;

// An exiting interpreter before Python 3.14 ends each thread that asks for the GIL, by unwinding
// its stack. That aborts the process at the first destructor or `catch (...)` on the way. So the
// thread sleeps here until the process ends, as it does in later versions.
void park_if_ended(FunctionRef<void()> action) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  action();
  guard.returned = true;
}

void release_gil() { suspended = PyEval_SaveThread(); }

void retake_gil() {
  park_if_ended([] { PyEval_RestoreThread(std::exchange(suspended, nullptr)); });
}

// Runs `action` between `before` and `after`, even if it throws.
void run_between(void (*before)(), FunctionRef<void()> action, void (*after)()) {
  std::exception_ptr error;
  before();
  try {
    action();
  } catch (...) {
    error = std::current_exception();
  }
  after();
  if (error) std::rethrow_exception(error);
}

}  // namespace

void run_without_gil(FunctionRef<void()> work) { run_between(release_gil, work, retake_gil); }

void call_python(FunctionRef<bool()> call) {
  const auto checked = [&] {
    bool succeeded = false;
    park_if_ended([&] { succeeded = call(); });
    if (!succeeded) throw py::error_already_set();
  };
  if (suspended) return run_between(retake_gil, checked, release_gil);
  const py::gil_scoped_acquire gil;  // a worker, or a short call from a signal handler
  checked();
}

void run_released(double entries, FunctionRef<void()> work) {
  if (entries <= kFewEntries) return work();
  const auto poll = [] { call_python([] { return PyErr_CheckSignals() == 0; }); };
  const InterruptScope interrupts(poll);
  run_without_gil(work);
}

Call::Call(py::handle a_object, int options) : a_operand_(a_object, 2), options_(options) {
  valid_ = a_operand_ && batch_.include(a_operand_);
  if (valid_) spread();
}

Call::Call(py::handle a_object, py::handle b_object, int options)
    : a_operand_(a_object, 2), b_operand_(right_hand_side(b_object)), options_(options) {
  valid_ = a_operand_ && b_operand_ && a_operand_.matrix().rows == b_operand_.matrix().rows &&
           batch_.include(a_operand_) && batch_.include(b_operand_);
  if (valid_) spread();
}

void Call::spread() {
  a.spread(a_operand_, batch_);
  if (b_operand_) b.spread(b_operand_, batch_);
  if (a.first.holds<float>() && (!b_operand_ || b.first.holds<float>())) dtype_ = Dtype::float32;
}

bool Call::add_column(py::handle object, Index rows, Input& column) {
  const Operand operand(object, 1);
  if (!valid_ || !operand || operand.matrix().rows != rows || !batch_.include(operand))
    return false;
  spread();
  column.spread(operand, batch_);
  return true;
}

Output Call::like_a() const {
  if (options_ & kOverwrite && a.first.dtype == dtype_ && a_operand_.can_be_reused({}))
    return Output(a_operand_);
  return output({a.first.rows, a.first.cols});
}

Output Call::like_b(Index rows) const {
  if (options_ & kOverwrite && b.first.dtype == dtype_ && rows == b.first.rows &&
      batch_.shape().empty() && b_operand_.can_be_reused(a_operand_)) {
    return Output(b_operand_);
  }
  if (b_operand_.core() == 1) return output({rows});
  return output({rows, b.first.cols});
}

void Call::run(FunctionRef<void(drivers::Job&)> driver, py::handle on_trouble) const {
  drivers::Job job(options_ & kOwnPrecision ? dtype_ : Dtype::float64);
  // A tall matrix may have a square result.
  const double width = double(std::max(a.first.rows, a.first.cols) + b.first.cols);
  run_released(double(a.count()) * double(a.first.rows) * width, [&] {
    if (options_ & kCheckFinite &&
        !((options_ & kTrustA || drivers::is_finite(a)) && drivers::is_finite(b))) {
      throw std::invalid_argument("array must not contain infs or NaNs");
    }
    driver(job);
  });
  if (job.findings.empty()) return;

  std::sort(job.findings.begin(), job.findings.end(),
            [](const auto& x, const auto& y) { return x.matrix < y.matrix; });
  py::list shape, findings;
  for (const py::ssize_t size : batch_.shape()) shape.append(size);
  for (const auto& [matrix, verdict] : job.findings) {
    findings.append(py::make_tuple(matrix, kind_name(verdict.kind), verdict.value));
  }
  on_trouble(py::tuple(shape), findings);
}

}  // namespace gramian::bindings
