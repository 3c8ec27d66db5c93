// What every driver needs: a precision, a way through a stack, and somewhere to report.
#pragma once

#include <mutex>
#include <vector>

#include "core/any_matrix.hpp"
#include "solve/verdict.hpp"

namespace gramian::drivers {

struct Finding {
  Index matrix;
  Verdict verdict;
};

class Job {
 public:
  explicit Job(Dtype arithmetic) : precision(arithmetic) {}

  // Safe to call from any thread.
  void report(Index matrix, Verdict verdict) {
    if (verdict.kind == Verdict::sound) return;
    const std::lock_guard lock(mutex_);
    findings.push_back({matrix, verdict});
  }

  const Dtype precision;          // of the arithmetic, whatever the arrays hold
  std::vector<Finding> findings;  // in no particular order

 private:
  std::mutex mutex_;
};

}  // namespace gramian::drivers
