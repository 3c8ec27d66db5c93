#include "iterative/sweep.hpp"

#include "blas/vector.hpp"
#include "iterative/pieces.hpp"

namespace gramian {

double sweep_segments(std::span<const Segment> segments, Index height, SweepStep step,
                      std::span<double> image, Vector& partial) {
  const Index count = std::ssize(segments), cols = std::ssize(image);
  // The first segment sums straight into the image.
  Index offsets[Pieces::kMost + 1] = {};
  for (Index s = 1; s < count && cols; ++s)
    offsets[s + 1] = offsets[s] + round_up(segments[s].span.size(), 8);
  partial.resize(std::max(offsets[count], std::ssize(partial)));

  double shares[Pieces::kMost] = {};
  const auto task = [&](Index s) {
    const auto [rows, span] = segments[s];
    double* const sums = !cols ? nullptr : s ? partial.data() + offsets[s] : image.data();
    if (sums) std::fill_n(sums, s ? span.size() : cols, 0.0);
    const Scratch<double> block(height);
    double share = 0;
    for (Index i = rows.begin, done = 1; i < rows.end; i += height, ++done) {
      share += step({i, std::min(i + height, rows.end)}, block.data(), sums, s ? span.begin : 0);
      if (done % 256 == 0) checkpoint();
    }
    shares[s] = share;
  };
  if (count == 1) return task(0), shares[0];

  run_on_pool(count, task);
  for_pieces(cols, count, [&](Range r) {
    for (Index s = 1; s < count; ++s) {
      const Range span = segments[s].span;
      const Index begin = std::max(r.begin, span.begin), end = std::min(r.end, span.end);
      if (begin < end)
        add_scaled(&image[begin], &partial[offsets[s] + begin - span.begin], end - begin, 1.0);
    }
  });
  return std::accumulate(shares, shares + count, 0.0);
}

}  // namespace gramian
