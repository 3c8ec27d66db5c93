#include "core/thread_pool.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif

#include "core/cancellation.hpp"
#include "core/workspace.hpp"
#include "simd/pause.hpp"

namespace gramian {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Long enough to bridge the serial steps inside a call, short enough not to fight another pool.
constexpr auto kWorkerSpin = 60us;

// A worker's stack, arena and heap take up to two thirds of this much address space.
constexpr Index kRoomForWorker = Index{128} << 20;
constexpr auto kHiringPause = 1s;

std::atomic<int> threads_asked{1}, thread_limit{1};

// Threads beyond the cores only take turns, and those that wait for a task take its time. Tests
// lift this limit, to meet on a small machine the schedules of a large one.
int most_useful_threads() {
  constexpr int kNoLimit = std::numeric_limits<int>::max();
  if (const char* lifted = std::getenv("GRAMIAN_OVERSUBSCRIBE"); lifted && *lifted == '1')
    return kNoLimit;
#ifdef __linux__
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  const int cores = int(std::thread::hardware_concurrency());
  return cores > 0 ? cores : kNoLimit;
}

template <class Ready>
bool spin_for(Clock::duration time, const Ready& ready) {
  if (ready()) return true;
  for (const auto deadline = Clock::now() + time; Clock::now() < deadline;) {
    for (int i = 0; i < 8; ++i) {
      if (ready()) return true;
      spin_pause();
    }
  }
  return ready();
}

class Pool {
 public:
  bool busy() const { return busy_.load(std::memory_order_relaxed); }

  bool try_run(Index count, FunctionRef<void(Index)> task) {
    if (busy() || busy_.exchange(true, std::memory_order_acquire)) return false;
    const int helpers = int(std::min<Index>(thread_limit, count)) - 1;
    hire(helpers);

    task_ = &task;
    count_ = count;
    failed_ = false;
    unfinished_ = count;
    unclaimed_ = count;
    wake(helpers);
    work();
    wait_for_workers();

    const std::exception_ptr error = std::exchange(error_, nullptr);
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  // Workers join one at a time, and only while there is room to spare, so that under a memory cap
  // they cannot take what the job itself needs.
  void hire(int wanted) {
    if (workers_ >= wanted || Clock::now() < next_hiring_) return;
    try {
      for (; workers_ < wanted; ++workers_) {
        ScratchBytes{1, kRoomForWorker};
        std::thread(&Pool::serve, this, workers_).detach();
        while (settled_ == workers_) std::this_thread::yield();
      }
    } catch (const std::exception&) {
      // The system has no more threads to give. Those that we have do the work.
      next_hiring_ = Clock::now() + kHiringPause;
    }
  }

  // Takes a thread's own memory now. glibc ends the process if thread-local storage, which the
  // first exception needs too, cannot be had when it is first used.
  void settle() {
    try {
      ScratchBytes{0, 0};
      throw Cancelled{};
    } catch (...) {
      ++settled_;
    }
  }

  void wake(int helpers) {
    if (sleepers_ <= std::max(workers_ - helpers, 0) && workers_ < thread_limit) return;
    {
      const std::lock_guard lock(mutex_);
    }
    wakeup_.notify_all();
  }

  [[noreturn]] void serve(int id) {
    settle();
    const auto wanted = [&] { return unclaimed_ > 0 && id + 1 < thread_limit; };
    for (;;) {
      if (!spin_for(kWorkerSpin, wanted)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        wakeup_.wait(lock, wanted);
        --sleepers_;
      }
      work();
    }
  }

  // A job cannot end while a claimed task is unfinished, so its fields are safe to read after a
  // successful claim, however late the thread arrives.
  void work() {
    const CancelScope scope(failed_);
    for (Index left = unclaimed_; left > 0;) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      guarded([&] {
        checkpoint();
        (*task_)(count_ - left);
      });
      --unfinished_;
      left = unclaimed_;
    }
  }

  void wait_for_workers() {
    while (unfinished_ > 0) guarded([&] { wait_until([&] { return unfinished_ == 0; }); });
  }

  template <class Action>
  void guarded(const Action& action) {
    try {
      action();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  std::atomic<bool> busy_{false};
  int workers_ = 0;
  std::atomic<int> settled_{0};
  Clock::time_point next_hiring_;

  const FunctionRef<void(Index)>* task_ = nullptr;
  Index count_ = 0;
  std::exception_ptr error_;
  std::atomic<bool> failed_{false};
  alignas(64) std::atomic<Index> unclaimed_{0};
  alignas(64) std::atomic<Index> unfinished_{0};

  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::atomic<int> sleepers_{0};
};

// Never destroyed, since workers may outlive static destructors. A forked child has none of its
// parent's threads, so it starts afresh.
Pool* pool = [] {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
  return new Pool;
}();

}  // namespace

int thread_count() { return threads_asked; }

void set_thread_count(int count) {
  threads_asked = std::max(count, 1);
  thread_limit = std::clamp(count, 1, most_useful_threads());
}

int available_threads() { return pool->busy() ? 1 : thread_limit.load(); }

void run_on_pool(Index count, FunctionRef<void(Index)> task) {
  if (count > 1 && thread_limit > 1 && pool->try_run(count, task)) return;
  for (Index i = 0; i < count; ++i) {
    checkpoint();
    task(i);
  }
}

void wait_until(FunctionRef<bool()> ready) {
  if (spin_for(20us, ready)) return;
  // The thread that we wait for may need this core.
  for (const auto start = Clock::now(); !ready(); checkpoint()) {
    if (Clock::now() - start < 2ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(50us);
    }
  }
}

}  // namespace gramian
