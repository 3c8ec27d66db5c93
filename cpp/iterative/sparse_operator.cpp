#include <stdexcept>

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "core/random.hpp"
#include "iterative/adapters.hpp"
#include "iterative/pieces.hpp"
#include "iterative/sweep.hpp"

namespace gramian {
namespace {

void require_sound(bool condition, const char* fault) {
  if (!condition)
    throw std::invalid_argument(std::string("The sparse structure is malformed: ") + fault);
}

// The loops that depend on the types. A "row" is a stored line.
class SparseRows {
 public:
  virtual ~SparseRows() = default;
  virtual Index start(Index row) const = 0;
  virtual bool has_rising_starts(Index rows) const = 0;
  virtual Range span(Range rows) const = 0;
  // An `order` lists the rows of a block, counting from its first. Null is the stored order.
  virtual void sort_by_length(Range rows, std::uint8_t* order) const = 0;
  virtual void gather(Range rows, const std::uint8_t* order, const double* x,
                      double* block) const = 0;
  virtual void scatter(Range rows, const std::uint8_t* order, const double* block, double* sums,
                       Index first) const = 0;
  // Y[rows] = S[rows] X, or Y += S[rows]ᵀ X[rows]
  virtual void multiply_block(bool gathers, Range rows, ConstMatrix<double> x,
                              Matrix<double> y) const = 0;
};

template <Real T, class I>
class TypedRows final : public SparseRows {
 public:
  explicit TypedRows(const Compressed& a)
      : values_(static_cast<const T*>(a.values)),
        at_(static_cast<const I*>(a.indices)),
        starts_(static_cast<const I*>(a.starts)) {}

  Index start(Index row) const override { return starts_[row]; }
  bool has_rising_starts(Index rows) const override {
    return std::is_sorted(starts_, starts_ + rows + 1);
  }

  Range span(Range rows) const override {
    const Index begin = starts_[rows.begin], end = starts_[rows.end];
    if (begin == end) return {0, 0};
    I least = at_[begin], most = least;
    for (Index e = begin; e < end; ++e)
      least = std::min(least, at_[e]), most = std::max(most, at_[e]);
    return {least, std::min<Index>(most, INT64_MAX - 1) + 1};
  }

  void sort_by_length(Range rows, std::uint8_t* order) const override {
    const auto length = [&](Index i) { return std::min<Index>(starts_[i + 1] - starts_[i], 63); };
    int places[65] = {};
    for (Index i = rows.begin; i < rows.end; ++i) ++places[length(i) + 1];
    std::partial_sum(places, places + 65, places);
    for (Index i = rows.begin; i < rows.end; ++i)
      order[places[length(i)]++] = std::uint8_t(i - rows.begin);
  }

  void gather(Range rows, const std::uint8_t* order, const double* x,
              double* block) const override {
    for_each_row(rows, order,
                 [=, values = values_, at = at_](Index i, Index e, Index end)
                     GRAMIAN_INLINE_LAMBDA {
                       const auto add = [&](Index k, double sum) {
                         return mul_add<double>(values[k], x[at[k]], sum);
                       };
                       double a = 0, b = 0, c = 0, d = 0;
                       for (; e + 4 <= end; e += 4)
                         a = add(e, a), b = add(e + 1, b), c = add(e + 2, c), d = add(e + 3, d);
                       if (e + 2 <= end) a = add(e, a), b = add(e + 1, b), e += 2;
                       if (e < end) c = add(e, c);
                       block[i] = (a + b) + (c + d);
                     });
  }

  void scatter(Range rows, const std::uint8_t* order, const double* block, double* sums,
               Index first) const override {
    for_each_row(rows, order,
                 [=, values = values_, at = at_](Index i, Index e, Index end)
                     GRAMIAN_INLINE_LAMBDA {
                       const double factor = block[i];
                       const auto add = [&](Index k) {
                         double& sum = sums[at[k] - first];
                         sum = mul_add<double>(values[k], factor, sum);
                       };
                       for (; e + 4 <= end; e += 4) add(e), add(e + 1), add(e + 2), add(e + 3);
                       if (e + 2 <= end) add(e), add(e + 1), e += 2;
                       if (e < end) add(e);
                     });
  }

  void multiply_block(bool gathers, Range rows, ConstMatrix<double> x,
                      Matrix<double> y) const override {
    for (Index i = rows.begin; i < rows.end; checkpoint_at(i++)) {
      const Index begin = starts_[i], end = starts_[i + 1];
      if (!gathers) {
        for (Index e = begin; e < end; ++e)
          add_scaled<double>(y.data + at_[e] * y.row_stride, x.at(i, 0), x.cols, values_[e]);
        continue;
      }
      for_each_vector<double>(0, x.cols, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
        const auto add = [&](Index k, Vec<double> sum) GRAMIAN_INLINE_LAMBDA {
          return mul_add(Vec<double>(values_[k]), lanes.load(x.data + at_[k] * x.row_stride + j),
                         sum);
        };
        Vec<double> even(0), odd(0);
        Index e = begin;
        for (; e + 2 <= end; e += 2) even = add(e, even), odd = add(e + 1, odd);
        lanes.store(y.at(i, j), (e < end ? add(e, even) : even) + odd);
      });
    }
  }

 private:
  // Calls use(row within the block, its first entry, the end of its entries).
  template <class Use>
  GRAMIAN_INLINE void for_each_row(Range rows, const std::uint8_t* order, const Use& use) const {
    const I* const starts = starts_ + rows.begin;
    const Index count = rows.size();
    if (!order) {
      for (Index i = 0; i < count; ++i) use(i, starts[i], starts[i + 1]);
      return;
    }
    // The hardware cannot foresee this order, so the next block is fetched meanwhile.
    const Index pace = ceil_div(starts[count] - starts[0], count);
    for (Index j = 0, ahead = starts[count]; j < count; ++j, ahead += pace) {
      prefetch(values_ + ahead), prefetch(at_ + ahead);
      const Index i = order[j];
      use(i, starts[i], starts[i + 1]);
    }
  }

  const T* values_;
  const I *at_, *starts_;
};

template <Real T>
std::unique_ptr<SparseRows> typed_rows(const Compressed& a) {
  if (a.index_type == Dtype::int32) return std::make_unique<TypedRows<T, std::int32_t>>(a);
  return std::make_unique<TypedRows<T, std::int64_t>>(a);
}

class SparseOperator : public LinearOperator {
 public:
  SparseOperator(const Compressed& a, std::unique_ptr<SparseRows> stored)
      : LinearOperator(a.rows, a.cols, double(a.capacity)),
        along_(a.is_by_columns ? Transpose::yes : Transpose::no),
        stored_(std::move(stored)) {
    const Index lines = height(along_), entries = stored_->start(lines);
    require_sound(stored_->start(0) == 0, "indptr does not start at 0.");
    require_sound(stored_->has_rising_starts(lines), "indptr falls.");
    require_sound(entries <= a.capacity, "indptr points past the last entry.");
    if (has_ragged_rows(lines, entries)) order_.resize(lines);
    divide(lines, entries);
    merge_for_sums(entries);
  }

  double stream(Transpose t, const double* x, Visit visit, double* image) override {
    if (t != along_) return LinearOperator::stream(t, x, visit, image);
    return sweep(image, [&](Range r, double* block) {
      stored_->gather(r, order(r), x, block);
      return visit(r, block);
    });
  }

  void apply(Transpose t, const double* x, double* y) override {
    if (t == along_) {
      sweep(nullptr,
            [&](Range r, double*) { return stored_->gather(r, order(r), x, y + r.begin), 0.0; });
    } else {
      sweep(y,
            [&](Range r, double* block) { return std::copy_n(x + r.begin, r.size(), block), 0.0; });
    }
  }

  void apply_block(Transpose t, ConstMatrix<double> x, Matrix<double> y) override {
    const double work = 4 * cost * double(x.cols);
    if (t == along_) {
      return parallel_for(std::ssize(segments_), work,
                          [&](Index s) { stored_->multiply_block(true, segments_[s].rows, x, y); });
    }
    // Threads take columns of X, which changes no sum.
    const Index step = round_up(ceil_div(x.cols, available_threads()), 8);
    parallel_ranges(x.cols, step, work, [&](Index begin, Index end) {
      const ScratchMatrix<double> sums(y.rows, end - begin);
      fill<double>(sums, 0);
      stored_->multiply_block(false, {0, x.rows}, x.col_range(begin, end), sums);
      copy<double>(sums.view(), y.col_range(begin, end));
    });
  }

 private:
  static constexpr Index kBlockRows = 256;

  // The end of a short row costs a mispredicted branch unless its neighbours are as long, or the
  // processor can learn them all. Otherwise each block is walked in order of length.
  bool has_ragged_rows(Index lines, Index entries) const {
    if (lines < 8192 || entries > 24 * lines) return false;
    const auto length = [&](Index i) { return stored_->start(i + 1) - stored_->start(i); };
    Index changes = 0;
    for (Index k = 0; k < 256; ++k) {
      const Index i = Index(random_bits(k) % std::uint64_t(lines - 1));
      changes += length(i) != length(i + 1);
    }
    return changes > 64;
  }
  const std::uint8_t* order(Range block) const {
    return order_.empty() ? nullptr : &order_[block.begin];
  }

  // Into segments of equal work, whose indices are checked while their spans are found.
  void divide(Index lines, Index entries) {
    const Index work = entries + 2 * lines;
    const Index count = work < 50000 ? 1
                                     : std::clamp<Index>(std::bit_floor(std::uint64_t(work >> 15)),
                                                         2, Pieces::kMost);
    for (Index s = 1, begin = 0; s <= count; ++s) {
      Index low = begin, high = lines;
      while (low < high) {
        const Index middle = (low + high) / 2;
        stored_->start(middle) + 2 * middle < work* s / count ? low = middle + 1 : high = middle;
      }
      if (!order_.empty()) low = std::min(round_up(low, kBlockRows), lines);
      segments_.push_back({{std::exchange(begin, low), low}, {}});
    }
    parallel_for(count, double(entries), [&](Index s) {
      const auto [begin, end] = segments_[s].rows;
      for (Index i = begin; i < end && !order_.empty(); i += kBlockRows)
        stored_->sort_by_length({i, std::min(i + kBlockRows, end)}, &order_[i]);
      const Range span = segments_[s].span = stored_->span(segments_[s].rows);
      require_sound(span.begin >= 0 && span.end <= width(along_), "an index is out of range.");
    });
  }

  // A segment's own sums cost as much as its span, so neighbours merge until that is little beside
  // the entries. A banded matrix keeps many.
  void merge_for_sums(Index entries) {
    for (summing_ = segments_; summing_.size() > 1;) {
      Index spans = 0;
      for (const Segment& segment : summing_) spans += segment.span.size();
      if (spans <= (summing_.size() == 2 ? entries : width(along_) + entries / 16)) return;
      for (std::size_t s = 0; s < summing_.size() / 2; ++s) {
        const Segment a = summing_[2 * s], b = summing_[2 * s + 1];
        summing_[s] = {{a.rows.begin, b.rows.end},
                       {std::min(a.span.begin, b.span.begin), std::max(a.span.end, b.span.end)}};
      }
      summing_.resize(summing_.size() / 2);
    }
  }

  double sweep(double* image, Visit fill_block) {
    const auto step = [&](Range r, double* block, double* sums, Index first) {
      const double share = fill_block(r, block);
      if (sums) stored_->scatter(r, order(r), block, sums, first);
      return share;
    };
    return sweep_segments(image ? summing_ : segments_, kBlockRows, step,
                          {image, std::size_t(image ? width(along_) : 0)}, partial_);
  }

  const Transpose along_;  // the product that runs along the stored lines
  const std::unique_ptr<SparseRows> stored_;
  std::vector<Segment> segments_, summing_;
  List<std::uint8_t> order_;
  Vector partial_;
};

}  // namespace

std::unique_ptr<LinearOperator> sparse_operator(const Compressed& a, const double* means) {
  auto plain = std::make_unique<SparseOperator>(
      a, a.value_type == Dtype::float32 ? typed_rows<float>(a) : typed_rows<double>(a));
  if (!means) return plain;
  return centred(std::move(plain), means);
}

}  // namespace gramian
