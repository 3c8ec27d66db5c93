// The schedule that LU, Cholesky and QR share: factor a panel of columns, update the columns to
// its right, repeat. The next panel is updated and factored first, while other threads update the
// rest, so the serial panel hides behind the parallel update and no step ends in a barrier.
#pragma once

#include "core/function_ref.hpp"
#include "core/vector.hpp"

namespace gramian {

struct PanelPlan {
  Index pivots;  // the columns to factor
  Index cols;    // those, and any more that are only updated
  Index panel_width;
  Index update_width;  // the columns that one task should update
};

// How the columns are divided depends on the plan alone, never on the number of threads.
void factor_by_panels(PanelPlan plan, FunctionRef<void(Range panel)> factor,
                      FunctionRef<void(Range panel, Range cols)> update);

}  // namespace gramian
