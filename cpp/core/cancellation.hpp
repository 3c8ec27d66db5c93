// Lets a long kernel notice Ctrl-C without knowing about Python.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "core/function_ref.hpp"

namespace gramian {

// Unwinds a task whose job has already failed elsewhere. The first failure is the one reported.
struct Cancelled {};

// While one of these lives, `checkpoint` on its thread calls `poll` now and then, which may throw.
class InterruptScope {
 public:
  explicit InterruptScope(FunctionRef<void()> poll);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  void poll_if_due();

 private:
  FunctionRef<void()> poll_;
  std::chrono::steady_clock::time_point due_;
  InterruptScope* outer_;
};

// While one of these lives, `checkpoint` on its thread throws Cancelled once `failed` is set.
class CancelScope {
 public:
  explicit CancelScope(const std::atomic<bool>& failed);
  ~CancelScope();
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
};

// Throws if the work should stop. It costs a look at the clock: call it every few milliseconds.
void checkpoint();

// For a loop of short steps: passes a checkpoint at one step in some thousands.
inline void checkpoint_at(std::int64_t step) {
  if ((step & 0xfff) == 0xfff) checkpoint();
}

}  // namespace gramian
