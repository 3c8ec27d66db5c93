#include "core/cancellation.hpp"

#include <utility>

namespace gramian {
namespace {

using Clock = std::chrono::steady_clock;

// A poll takes the GIL, for which it may wait 5 ms.
constexpr std::chrono::milliseconds kPollInterval{60};

thread_local InterruptScope* interrupt_scope = nullptr;
thread_local const std::atomic<bool>* job_failed = nullptr;

}  // namespace

InterruptScope::InterruptScope(FunctionRef<void()> poll)
    : poll_(poll),
      due_(Clock::now() + kPollInterval),
      outer_(std::exchange(interrupt_scope, this)) {}

InterruptScope::~InterruptScope() { interrupt_scope = outer_; }

void InterruptScope::poll_if_due() {
  if (Clock::now() < due_) return;
  poll_();
  due_ = Clock::now() + kPollInterval;
}

CancelScope::CancelScope(const std::atomic<bool>& failed) { job_failed = &failed; }
CancelScope::~CancelScope() { job_failed = nullptr; }

void checkpoint() {
  if (job_failed && job_failed->load(std::memory_order_relaxed)) throw Cancelled{};
  if (interrupt_scope) interrupt_scope->poll_if_due();
}

}  // namespace gramian
