#include "harness.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "core/thread_pool.hpp"

namespace gramian::test {
namespace {

constexpr Index kMostReports = 5;       // for each test
constexpr unsigned kHangSeconds = 600;  // after which a test is killed

struct Entry {
  std::string name;
  std::vector<void (*)()> variants;
};

std::vector<Entry>& registry() {
  static std::vector<Entry> entries;
  return entries;
}

std::vector<Parameter> current_case;
std::atomic<Index> checks, failures;
std::uint64_t position;

bool passes(const Entry& entry) {
  std::printf("%-44s", entry.name.c_str());
  std::fflush(stdout);
  checks = failures = position = 0;
  setenv("GRAMIAN_OVERSUBSCRIBE", "1", 1);  // so that 16 threads are 16 on any machine
  for (const auto variant : entry.variants) {
    alarm(kHangSeconds);
    set_thread_count(2);
    current_case.clear();
    variant();
  }
  const bool passed = checks > 0 && failures == 0;
  std::printf("%s, %lld checks\n", passed ? "passed" : "\n  FAILED", (long long)checks);
  return passed;
}

}  // namespace

Test::Test(const char* name, std::initializer_list<void (*)()> variants) {
  registry().push_back({name, variants});
}

void start_case(std::initializer_list<Parameter> parameters) { current_case = parameters; }
void note(Parameter parameter) { current_case.push_back(parameter); }

void check(bool holds, const char* claim) {
  // Relaxed, so that checking lends the code under test no order between threads.
  checks.fetch_add(1, std::memory_order_relaxed);
  if (holds || ++failures > kMostReports) return;
  std::printf("\n  not true: %s;", claim);
  for (const auto& [name, value] : current_case) std::printf(" %s=%lld", name, (long long)value);
}

Index random_below(Index bound) { return Index(random_bits(position++) % std::uint64_t(bound)); }
double random_entry() { return double(std::int64_t(random_bits(position++)) >> 11) * 0x1p-52; }

}  // namespace gramian::test

int main(int argc, char** argv) {
  int ran = 0, failed = 0;
  for (const auto& entry : gramian::test::registry()) {
    const auto selects = [&](const char* prefix) { return entry.name.starts_with(prefix); };
    if (argc > 1 && std::none_of(argv + 1, argv + argc, selects)) continue;
    ++ran;
    failed += !passes(entry);
  }
  std::printf("%d of %d tests passed\n", ran - failed, ran);
  return ran == 0 || failed > 0;
}
