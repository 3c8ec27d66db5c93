#include "factor/lookahead.hpp"

#include <atomic>
#include <vector>

#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

constexpr Index kFewestPivots = 128;  // below this, threads lose more to waiting than they gain

// Applies panel `step` to blocks [first, last). Step -1 only factors the first panel.
struct Task {
  Index step, first, last;
};

}  // namespace

void factor_by_panels(PanelPlan plan, FunctionRef<void(Range)> factor,
                      FunctionRef<void(Range, Range)> update) {
  const auto [pivots, cols, width, update_width] = plan;
  if (pivots <= kFewestPivots) {
    for (Index begin = 0; begin < pivots; begin += width) {
      const Range panel{begin, std::min(begin + width, pivots)};
      factor(panel);
      if (panel.end < cols) update(panel, {panel.end, cols});
    }
    return;
  }

  const Index panels = ceil_div(pivots, width), blocks = panels + ceil_div(cols - pivots, width);
  const auto columns = [&](Index first, Index last) {
    const auto edge = [&](Index block) {
      return block < panels
                 ? block * plan.panel_width
                 : std::min(plan.pivots + (block - panels) * plan.panel_width, plan.cols);
    };
    return Range{edge(first), edge(last)};
  };

  std::vector<Task> tasks{{-1, 0, 1}};
  for (Index step = 0; step < panels; ++step) {
    // Tasks narrow towards the end, so that there are still enough to go round.
    const Index group = std::max<Index>(std::min(update_width / width, (blocks - step) / 4), 1);
    for (Index first = step + 1, last; first < blocks; first = last) {
      last = first == step + 1 ? first + 1 : std::min(first + group, blocks);
      tasks.push_back({step, first, last});
    }
  }

  std::atomic<Index> factored{0};
  std::vector<std::atomic<Index>> updates(blocks);
  run_on_pool(std::ssize(tasks), [&](Index index) {
    const Task task = tasks[index];
    if (task.step >= 0) {
      const auto touched = std::span(updates).subspan(task.first, task.last - task.first);
      wait_until([&] {
        return factored > task.step &&
               std::all_of(touched.begin(), touched.end(), [&](auto& n) { return n == task.step; });
      });
      update(columns(task.step, task.step + 1), columns(task.first, task.last));
      for (auto& count : touched) ++count;
    }
    if (task.first == task.step + 1 && task.first < panels) {
      factor(columns(task.first, task.last));
      ++factored;
    }
  });
}

}  // namespace gramian
