// A task prepares a band of rows of X and walks it across Y. Each block of measures is turned into
// kernel values, and used, while it is in the cache.
#include "similarity/columns.hpp"

#include "blas/rows.hpp"
#include "blas/tile.hpp"
#include "core/cancellation.hpp"

namespace gramian {
namespace {

constexpr Index kStrip = kTileCols<double>;
// A shared feature of a sparse pair takes as long as this many terms of a dense one.
constexpr double kSparseTermCost = 24;
// Evaluating and storing an entry, in the same unit.
constexpr double kEntryCost = 24;
// An entry of fewer terms is found again sooner than it is copied across the diagonal.
constexpr double kMirrorDepth = 24;

}  // namespace

struct KernelColumns::Blocking {
  Index height, width;  // of a block
  Index reach;          // the columns of a task, in whole blocks
  double work;
};

KernelColumns::KernelColumns(const Kernel& kernel, const Selection& y)
    : kernel_(kernel), size_(y.size()), depth_(double(y.x.cols)) {
  const double density = double(y.x.entries()) / double(y.x.rows) / depth_;
  const double share = kSparseTermCost * density * density;
  // Products with strips skip zeros too, so they win down to a lower density, if the strips fit.
  const bool suits_strips =
      kernel.measure() != Measure::magnitudes && density > 0.05 && double(size_) * depth_ < 0x1p25;
  if (share < 1 && !suits_strips) {
    depth_ = std::max(depth_ * share, 4 * depth_ * density);
    sparse_.emplace(kernel, y);
  } else {
    dense_.emplace(kernel, y);
  }
}

KernelColumns::Blocking KernelColumns::blocking(Index rows, Index cols, bool is_alone) const {
  // Preparing a row takes as long as a few dozen entries.
  const double work = 2 * double(rows) * double(cols + 32) * (depth_ + kEntryCost);
  const Index tallest = cols > 128 && (sparse_ || depth_ <= kMirrorDepth) ? 16 : 96;
  const Index share = is_alone ? rows : round_up(rows / 16, 8);
  const Index height = std::min(rows, std::clamp<Index>(share, 16, tallest));
  // Strips stay in the L2 cache while the band passes over them.
  const Index strips = tuning::kLevel2Bytes / 3 / 8 / Index(std::clamp(depth_, 128.0, 512.0));
  const Index width = round_up(sparse_ ? 4096 : height <= 4 ? 768 : strips, kStrip);
  // Each task prepares its band again, so columns are split only if bands are too few.
  const Index across = is_alone ? 1 : ceil_div(32, ceil_div(rows, height));
  return {height, width, round_up(std::max(ceil_div(cols, across), 4 * height), width), work};
}

// Calls use(first column, measures) for blocks that cover `cols`.
template <class Use>
void KernelColumns::for_each_block(const Selection& x, Range cols, Index width,
                                   const Use& use) const {
  const Index start = round_down(cols.begin, kStrip);
  const ScratchMatrix<double> block(x.size(), std::min(width, round_up(cols.end - start, kStrip)));
  const auto walk = [&](const auto& side) {
    const auto band = side.band(x);
    double work = 0;
    for (Index j = start; j < cols.end; j += width) {
      const Matrix<double> measures = block.left(std::min(width, cols.end - j));
      side.measure(band, j, measures);
      const Index first = std::max(j, cols.begin);
      use(first, measures.cols_from(first - j));
      if ((work += double(measures.size()) * (depth_ + kEntryCost)) > 1e7) work = 0, checkpoint();
    }
  };
  dense_ ? walk(*dense_) : walk(*sparse_);
}

void KernelColumns::write(Matrix<double> measures, AnyMatrix out) const {
  if (out.holds<double>() && out.col_stride == 1)
    return kernel_.evaluate(measures, out.as<double>());
  kernel_.evaluate(measures, measures);
  copy_out(measures, out);
}

void KernelColumns::fill(const Selection& x, AnyMatrix out, Index first) const {
  if (out.size() == 0) return;
  // No entry depends on the blocking, so a lone thread need not split the work.
  const Blocking shape = blocking(out.rows, out.cols, available_threads() == 1);
  const Index across = ceil_div(out.cols, shape.reach);
  // Few rows are bound by reading Y.
  const double work = shape.work * std::max(1.0, double(kTileRows) / double(out.rows));
  parallel_for(ceil_div(out.rows, shape.height) * across, work, [&](Index task) {
    const Index i = task / across * shape.height, left = task % across * shape.reach;
    for_each_block(x.part({i, std::min(i + shape.height, out.rows)}),
                   {first + left, first + std::min(left + shape.reach, out.cols)}, shape.width,
                   [&](Index j, Matrix<double> measures) {
                     write(measures, out.block(i, j - first, measures.rows, measures.cols));
                   });
  });
}

void KernelColumns::fill_symmetric(const Selection& y, AnyMatrix out, Part part) const {
  const Blocking shape = blocking(size_, size_);
  const auto fill_band = [&](Index top, Index bottom) {
    for_each_block(
        y.part({top, bottom}), {0, bottom}, shape.width, [&](Index j, Matrix<double> measures) {
          const AnyMatrix block = out.block(top, j, measures.rows, measures.cols);
          if (part == Part::lower) return write(measures, block);
          kernel_.evaluate(measures, measures);
          copy_out(measures, block);
          const Index below = std::min(measures.cols, top - j);
          if (below > 0)
            copy_out(measures.left(below).transposed(), out.block(j, top, below, measures.rows));
        });
  };
  if (part == Part::all && depth_ <= kMirrorDepth) {
    fill(y, out);
  } else {
    parallel_ranges(size_, shape.height, shape.work / 2, fill_band);
  }
  // Even a row of zeros is at no distance from itself.
  if (kernel_.kind == KernelKind::cosine_distance)
    out.write([](auto typed) { gramian::fill(typed.diagonal(), 0); });
}

void KernelColumns::apply(const Selection& x, ConstMatrix<double> coef, AnyMatrix out) const {
  if (out.size() == 0) return;
  const Blocking shape = blocking(out.rows, size_);
  const double work = shape.work + 2 * double(out.size()) * double(size_);
  // A band must be tall enough to pay for packing many columns of coefficients.
  const Index height = coef.cols > kLanes<double> && out.rows > 1024 ? 96 : shape.height;
  parallel_ranges(out.rows, height, work, [&](Index top, Index bottom) {
    const ScratchMatrix<double> sums(bottom - top, coef.cols);
    for_each_block(x.part({top, bottom}), {0, size_}, shape.width,
                   [&](Index j, Matrix<double> measures) {
                     kernel_.evaluate(measures, measures);
                     gemm<double>(sums, j == 0 ? Update::assign : Update::add, measures,
                                  coef.row_range(j, j + measures.cols));
                   });
    copy_out(sums.view(), out.row_range(top, bottom));
  });
}

}  // namespace gramian
