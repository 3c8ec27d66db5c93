#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "iterative/lines.hpp"
#include "iterative/pieces.hpp"
#include "iterative/sweep.hpp"

namespace gramian {
namespace {

// A line less a number.
template <Real T>
struct Lowered {
  Line<T> line;
  double level;

  GRAMIAN_INLINE Vec<double> operator()(Index i) const { return line(i) - level; }
  GRAMIAN_INLINE Vec<double> first(Index i, Index n) const { return line.first(i, n) - level; }
};

// A line less another.
template <Real T>
struct Difference {
  Line<T> line;
  Line<double> other;

  GRAMIAN_INLINE Vec<double> operator()(Index i) const { return line(i) - other(i); }
  GRAMIAN_INLINE Vec<double> first(Index i, Index n) const {
    return line.first(i, n) - other.first(i, n);
  }
};

// A matrix less its means, which have a stride of zero along one axis, or along both.
struct Centred {
  AnyMatrix a;
  ConstMatrix<double> means;

  Centred transposed() const { return {a.transposed(), means.transposed()}; }
  Centred rows(Range r) const {
    return {a.row_range(r.begin, r.end), means.row_range(r.begin, r.end)};
  }
  bool is_row_major() const { return a.col_stride == 1; }
  template <Real T>
  bool is_plain() const {
    return a.holds<T>() && !means.row_stride && !means.col_stride;
  }

  // Calls use(line) with the getter of the rows, which must be contiguous.
  template <class Use>
  void with_lines(const Use& use) const {
    a.write([&]<Real T>(Matrix<T> m) {
      if (means.col_stride)
        return use([&](Index i) { return Difference<T>{{m.at(i, 0)}, {means.data}}; });
      use([&](Index i) { return Lowered<T>{{m.at(i, 0)}, means(i, 0)}; });
    });
  }
  // y += A x
  void add_product(const double* x, double* y) const {
    if (is_row_major())
      return with_lines([&](const auto& line) { add_dots(a.rows, line, x, a.cols, y); });
    transposed().with_lines([&](const auto& line) { add_multiples(a.cols, line, x, a.rows, y); });
  }
  // `to` has the same order as the matrix.
  void load(Matrix<double> to) const {
    if (!is_row_major()) return transposed().load(to.transposed());
    with_lines([&](const auto& line) {
      for (Index i = 0; i < a.rows; ++i) {
        const auto from = line(i);
        walk_lines(a.cols, [&](Index j, auto lanes, auto read) {
          lanes.store(to.data + i * to.row_stride + j, read(from));
        });
      }
    });
  }
  // For float32 entries. Each mean is subtracted in two parts, so that a large one loses nothing.
  void load(Matrix<float> to) const {
    if (!is_row_major()) return transposed().load(to.transposed());
    const Index count = means.col_stride ? a.cols : a.rows;
    const Scratch<float> high(count), low(count);
    for (Index j = 0; j < count; ++j) {
      high[j] = float(means.data[j]);
      low[j] = float(means.data[j] - double(high[j]));
    }
    for (Index i = 0; i < a.rows; ++i) {
      const float* const from = a.as<const float>().at(i, 0);
      float* const line = to.at(i, 0);
      for_each_vector<float>(0, a.cols, [&](Index j, auto lanes) {
        const Vec<float> v = lanes.load(from + j);
        lanes.store(line + j, means.col_stride ? v - lanes.load(&high[j]) - lanes.load(&low[j])
                                               : v - high[i] - low[i]);
      });
    }
  }
};

// Equal shares of the rows, few enough that their partial sums of `width` columns cost little.
std::vector<Segment> divide_rows(AnyMatrix b, Index least_rows, Index width) {
  const double most =
      std::min({kWorkPerEntry * double(b.size() * width) / kParallelWork * 2,
                double(b.rows / least_rows), 0x1p22 / double(b.cols * width), 32.0});
  const Index count = Index(std::bit_floor(std::uint64_t(std::max(most, 1.0))));
  std::vector<Segment> segments;
  for (Index s = 0; s < count; ++s)
    segments.push_back({{b.rows * s / count, b.rows * (s + 1) / count}, {0, b.cols}});
  return segments;
}

class DenseOperator : public LinearOperator {
 public:
  DenseOperator(AnyMatrix a, const double* means)
      : LinearOperator(a.rows, a.cols, double(a.size())),
        a_{a, {means ? means : &kZero, a.rows, a.cols, 0, means ? 1 : 0}} {}

  double stream(Transpose t, const double* x, Visit visit, double* image) override {
    const Centred b = side(t);
    if (!has_good_blocks(b) || (image && !b.is_row_major() && b.a.cols > kLongestBand))
      return LinearOperator::stream(t, x, visit, image);
    return sweep(b, image, [&](Range r, double* block) {
      std::fill_n(block, r.size(), 0.0);
      b.rows(r).add_product(x, block);
      return visit(r, block);
    });
  }

  void apply(Transpose t, const double* x, double* y) override {
    const Centred b = side(t);
    if (has_good_blocks(b)) {
      sweep(b, nullptr, [&](Range r, double*) {
        std::fill_n(y + r.begin, r.size(), 0.0);
        return b.rows(r).add_product(x, y + r.begin), 0.0;
      });
    } else {
      sweep(b.transposed(), y,
            [&](Range r, double* block) { return std::copy_n(x + r.begin, r.size(), block), 0.0; });
    }
  }

  void apply_block(Transpose t, ConstMatrix<double> x, Matrix<double> y) override {
    multiply_block<double>(side(t), x, y);
  }

  void apply_block_in_single(Transpose t, ConstMatrix<double> x, Matrix<double> y) override {
    if (!is_single()) return apply_block(t, x, y);
    const ScratchMatrix<float> from(x.rows, x.cols), to(y.rows, y.cols);
    copy<float>(x, from);
    if (!has_modest_means()) {
      multiply_block<float>(side(t), from, to);
      return copy<double>(to.view(), y);
    }
    // The matrix is read where it lies, and its means come off the product.
    const Centred b = side(t);
    multiply_block<float>({b.a, {&kZero, b.a.rows, b.a.cols, 0, 0}}, from, to);
    copy<double>(to.view(), y);
    const Scratch<double> sums(x.cols, 0);
    for (Index j = 0; j < x.rows; ++j)
      add_scaled(sums.data(), x.at(j, 0), x.cols, b.means.col_stride ? b.means(0, j) : 1);
    for (Index i = 0; i < y.rows; ++i)
      add_scaled(y.at(i, 0), sums.data(), y.cols, b.means.col_stride ? -1 : -b.means(i, 0));
  }
  bool is_single() const override { return a_.a.holds<float>(); }

 private:
  static constexpr double kZero = 0;
  static constexpr Index kBandRows = 96;
  // Shorter pieces of a column would defeat the hardware's prefetcher.
  static constexpr Index kColumnRun = 1024;
  // With more columns, a band of such runs has left the cache before its second use.
  static constexpr Index kLongestBand = 1024;

  Centred side(Transpose t) const { return t == Transpose::no ? a_ : a_.transposed(); }
  // Whether each of a few rows varies enough that its means cost it under two bits.
  bool has_modest_means() const {
    if (!a_.means.col_stride) return false;
    const ConstMatrix<float> a = a_.a.as<const float>();
    const double level = dot(a_.means.data, a_.means.data, cols);
    for (Index i = 0; i < rows; i += ceil_div(rows, 4)) {
      double spread = 0;
      for (Index j = 0; j < cols; ++j) spread += std::pow(double(a(i, j)) - a_.means(0, j), 2);
      if (!(level < 15 * spread)) return false;
    }
    return true;
  }
  static bool has_good_blocks(const Centred& b) {
    return b.is_row_major() || b.a.rows >= std::max(b.a.cols + 1, 2 * kColumnRun) ||
           !b.transposed().is_row_major();
  }

  double sweep(const Centred& b, double* image, Visit fill_block) {
    const Index height =
        b.is_row_major() ? std::clamp<Index>(round_up(4096 / b.a.cols, 4), 4, 512) : kColumnRun;
    const auto step = [&](Range r, double* block, double* sums, Index) {
      const double share = fill_block(r, block);
      if (sums) b.rows(r).transposed().add_product(block, sums);
      return share;
    };
    return sweep_segments(divide_rows(b.a, b.is_row_major() ? 24 : kColumnRun, 1), height, step,
                          {image, std::size_t(image ? b.a.cols : 0)}, partial_);
  }

  template <Real T>
  static void multiply_block(const Centred& b, ConstMatrix<T> x, Matrix<T> y) {
    if (b.a.rows >= b.a.cols) {
      const std::vector<Segment> segments = divide_rows(b.a, kBandRows, 1);
      return run_on_pool(std::ssize(segments), [&](Index s) {
        for_each_band<T>(b, segments[s].rows, [&](Range r, ConstMatrix<T> band) {
          multiply(y.row_range(r.begin, r.end), band, x);
        });
      });
    }
    // The sum is long, so it is what threads share.
    const std::vector<Segment> segments = divide_rows(b.a.transposed(), 4 * kBandRows, y.cols);
    const ScratchMatrix<T> others((std::ssize(segments) - 1) * y.rows, y.cols);
    const auto share = [&](Index s) {
      return s ? others.rows_from((s - 1) * y.rows).top(y.rows) : y;
    };
    run_on_pool(std::ssize(segments), [&](Index s) {
      for_each_band<T>(b.transposed(), segments[s].rows, [&](Range r, ConstMatrix<T> band) {
        gemm(share(s), r.begin == segments[s].rows.begin ? Update::assign : Update::add,
             band.transposed(), x.row_range(r.begin, r.end));
      });
    });
    for (Index i = 0; i < others.rows; ++i)
      add_scaled(y.at(i % y.rows, 0), others.at(i, 0), y.cols, T{1});
  }

  // Shows `use` bands of rows, centred and of type T.
  template <Real T>
  static void for_each_band(const Centred& b, Range all,
                            FunctionRef<void(Range, ConstMatrix<T>)> use) {
    const Index height = b.is_row_major() ? kBandRows : 2 * kBandRows;
    const ScratchMatrix<T> band(b.is_plain<T>() ? 0 : height, b.a.cols,
                                b.is_row_major() ? Order::row_major : Order::column_major);
    for (Index i = all.begin; i < all.end; i += height, checkpoint()) {
      const Range r{i, std::min(i + height, all.end)};
      if (!b.is_plain<T>()) b.rows(r).load(band.top(r.size()));
      use(r, b.is_plain<T>() ? b.rows(r).a.as<T>() : band.top(r.size()));
    }
  }

  const Centred a_;
  Vector partial_;
};

}  // namespace

std::unique_ptr<LinearOperator> dense_operator(AnyMatrix a, const double* means) {
  return std::make_unique<DenseOperator>(a, means);
}

}  // namespace gramian
