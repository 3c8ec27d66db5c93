// The thread pool under stress. Tasks write plain memory, so that ThreadSanitizer sees any order
// that the pool fails to give. No check depends on timing, and a lost wake-up shows as a hang.
#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"
#include "harness.hpp"

namespace gramian::test {
namespace {

struct Thrown {
  Index task;
};

// The task whose exception `job` passes on, or -1.
Index thrower(FunctionRef<void()> job) {
  try {
    job();
  } catch (const Thrown& thrown) {
    return thrown.task;
  }
  return -1;
}

void check_job(Index count) {
  std::vector<Index> runs(count);
  run_on_pool(count, [&](Index i) { ++runs[i]; });
  check(runs == std::vector<Index>(count, 1), "each task runs once, before the call returns");
}

// Repeats `job` at several thread counts, on workers that are spinning, asleep or in between.
void stress(int rounds, FunctionRef<void()> job) {
  for (const int threads : {2, 3, 16, 2}) {
    start_case({{"threads", threads}});
    set_thread_count(threads);
    for (int round = 0; round < rounds; ++round) {
      job();
      if (round % 2) std::this_thread::sleep_for(std::chrono::microseconds(random_below(100)));
    }
  }
}

void tasks_run_once() {
  stress(300, [] { check_job(one_of({0, 1, 2, 3, 17, 500})); });
}

void workers_wake() {
  stress(100, [] {
    std::atomic<int> arrived = 0;
    std::thread::id ids[2];
    run_on_pool(2, [&](Index i) {
      ids[i] = std::this_thread::get_id();
      ++arrived;
      wait_until([&] { return arrived == 2; });
    });
    check(ids[0] != ids[1], "a worker takes the task that the caller cannot");
  });
}

void tasks_wait_for_earlier_ones() {
  stress(20, [] {
    std::atomic<Index> turn = 0;
    std::vector<Index> order;
    run_on_pool(20, [&](Index i) {
      wait_until([&] { return turn == i; });
      order.push_back(i);
      ++turn;
    });
    check(order.size() == 20 && std::is_sorted(order.begin(), order.end()), "tasks take turns");
  });
}

void failures_end_the_job() {
  stress(30, [] {
    const Index failing = random_below(20);
    const auto task = [&](Index i) {
      if (i == failing) throw Thrown{i};
      wait_until([&] { return i < failing; });
    };
    check(thrower([&] { run_on_pool(20, task); }) == failing,
          "the exception reaches the caller, and frees the tasks that wait");
    check_job(20);
  });
}

void interrupts_end_the_job() {
  stress(2, [] {
    const auto poll = [] { throw Thrown{0}; };
    const auto endless_job = [&] {
      const InterruptScope scope(poll);
      run_on_pool(40, [](Index) { wait_until([] { return false; }); });
    };
    check(thrower(endless_job) == 0, "an interrupt of the caller stops the workers too");
    check_job(20);
  });
}

void nested_jobs_stay_on_their_thread() {
  stress(30, [] {
    run_on_pool(8, [](Index) {
      const std::thread::id outer = std::this_thread::get_id();
      run_on_pool(4, [&](Index) { check(std::this_thread::get_id() == outer, "no worker joins"); });
    });
  });
}

void scratch_is_private() {
  stress(20, [] {
    run_on_pool(32, [](Index i) {
      const Scratch<Index> first(100 + i, i), second(1000, -1);
      std::this_thread::yield();
      check(std::accumulate(first.begin(), first.end(), Index{0}) == (100 + i) * i,
            "no other block overlaps this one");
    });
  });
}

void callers_compete() {
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([caller] {
      for (int round = 0; round < 300; ++round) {
        if (caller == 0) set_thread_count(1 + round % 5);
        check_job(round % 40);
        std::this_thread::yield();
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

const Test tests[] = {
    {"pool: each task runs once", {tasks_run_once}},
    {"pool: workers wake", {workers_wake}},
    {"pool: tasks start in order", {tasks_wait_for_earlier_ones}},
    {"pool: exceptions", {failures_end_the_job}},
    {"pool: interrupts", {interrupts_end_the_job}},
    {"pool: nested jobs", {nested_jobs_stay_on_their_thread}},
    {"pool: scratch memory", {scratch_is_private}},
    {"pool: eight callers and a changing count", {callers_compete}},
};

}  // namespace
}  // namespace gramian::test
