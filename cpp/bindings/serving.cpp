#include "bindings/samples.hpp"
#include "lowrank/ids.hpp"
#include "lowrank/negatives.hpp"
#include "lowrank/top.hpp"

namespace gramian::bindings {
namespace {

using Numbers = Contiguous<std::int32_t>;
constexpr Index kMostNumbers = std::numeric_limits<std::int32_t>::max();
constexpr const char* kBadHistory = "The lists of seen items are malformed.";

Numbers numbers_for(const py::array& ids) {
  require(ids.ndim() == 1 && ids.size() <= kMostNumbers, "Ids must be a vector of under 2**31.");
  return Numbers(ids.size());
}

// A column of a matrix is read where it lies.
IntegerIds integer_ids(const py::array& ids) {
  constexpr Index width = sizeof(Index);
  require(py::isinstance<py::array_t<Index>>(ids) && ids.strides(0) % width == 0 &&
              std::uintptr_t(ids.data()) % alignof(Index) == 0,
          "Ids must be aligned int64.");
  return {static_cast<const Index*>(ids.data()), ids.size(), 1, ids.strides(0) / width, 1};
}

Indices as_array(const List<Index>& values) { return Indices(std::ssize(values), values.data()); }

py::tuple keys_numbered(const py::array& ids) {
  Numbers numbers = numbers_for(ids);
  std::int32_t* const out = numbers.mutable_data();
  const Keys keys{static_cast<const char*>(ids.data()), ids.size(), ids.itemsize(), ids.strides(0),
                  1};
  List<Index> firsts;
  run_released(double(keys.rows), [&] { firsts = number_keys(keys, out); });
  return py::make_tuple(as_array(firsts), numbers);
}

py::tuple integers_numbered(const py::array& ids) {
  Numbers numbers = numbers_for(ids);
  std::int32_t* const out = numbers.mutable_data();
  const IntegerIds column = integer_ids(ids);
  List<Index> distinct;
  run_released(double(column.rows), [&] { distinct = number_integers(column, out); });
  return py::make_tuple(as_array(distinct), numbers);
}

Numbers integers_found(const Indices& known, const py::array& ids) {
  Numbers numbers = numbers_for(ids);
  std::int32_t* const out = numbers.mutable_data();
  const IntegerIds column = integer_ids(ids);
  const std::span sorted(known.data(), known.size());
  run_released(double(column.rows), [&] { find_integers(sorted, column, out); });
  return numbers;
}

std::span<const std::int32_t> seen_by(Index user, const Indices& starts, const Numbers& seen,
                                      Index item_count) {
  const Index begin = starts.data()[user], end = starts.data()[user + 1];
  require(0 <= begin && begin <= end && end <= seen.size(), kBadHistory);
  const std::span items(seen.data() + begin, end - begin);
  std::uint32_t largest = 0;
  for (const std::int32_t item : items) largest = std::max(largest, std::uint32_t(item));
  require(items.empty() || largest < item_count, kBadHistory);
  return items;
}

Numbers unseen_drawn(const Indices& starts, const Numbers& seen, Index item_count, Index draws,
                     std::uint64_t seed) {
  const std::span bounds(starts.data(), starts.size());
  require(!bounds.empty() && bounds[0] == 0 && bounds.back() == seen.size(), kBadHistory);
  require(item_count <= kMostNumbers, "There are too many items.");
  for (Index user = 0; user + 1 < starts.size(); ++user) seen_by(user, starts, seen, item_count);
  Numbers drawn({Index(seen.size()), draws});
  const Matrix<std::int32_t> out = as_rows(drawn.mutable_data(), seen.size(), draws);
  const std::int32_t* const items = seen.data();
  run_released(double(out.size()), [&] { draw_unseen(bounds, items, item_count, seed, out); });
  return drawn;
}

// A catalogue, and the arrays that it reads.
class HeldCatalogue {
 public:
  HeldCatalogue(const Doubles& factors, const Doubles& biases, double typical_norm)
      : factors_(factors), biases_(biases) {
    require(factors.ndim() == 2 && factors.shape(0) == biases.size() && factors.size() > 0 &&
                biases.size() <= kMostNumbers,
            "There must be a row of factors and a bias for each item.");
    items_ = as_rows(factors.data(), factors.shape(0), factors.shape(1));
    const double* const offsets = biases.data();
    run_released(double(items_.size()), [&] { catalogue_.emplace(items_, offsets, typical_norm); });
  }

  py::tuple top(const Numbers& users, const Doubles& factors, const Doubles& stranger,
                const Indices& starts, const Numbers& seen, Index n) const {
    require(
        factors.ndim() == 2 && factors.shape(1) == items_.cols && stranger.size() == items_.cols,
        "Users and items differ in their number of factors.");
    const bool excludes = starts.size() > 0;
    require(!excludes || starts.size() == factors.shape(0) + 1, kBadHistory);
    const Index count = users.size();
    List<Query> queries(count, {stranger.data(), {}});
    for (Index q = 0; q < count; ++q) {
      const Index user = users.data()[q];
      require(user < factors.shape(0), "There must be a row of factors for each user.");
      if (user < 0) continue;
      queries[q].factors = factors.data() + user * items_.cols;
      if (excludes) queries[q].excluded = seen_by(user, starts, seen, items_.rows);
    }
    n = std::clamp(n, Index{0}, items_.rows);
    Indices items({count, n});
    Doubles scores({count, n});
    const Matrix<Index> best = as_rows(items.mutable_data(), count, n);
    const Matrix<double> values = as_rows(scores.mutable_data(), count, n);
    run_released(double(count) * double(items_.size()),
                 [&] { catalogue_->top(queries, best, values); });
    bool is_full = true;
    for (Index q = 0; q < count && n > 0; ++q) is_full &= best(q, n - 1) >= 0;
    return py::make_tuple(items, scores, is_full);
  }

 private:
  Doubles factors_, biases_;
  ConstMatrix<double> items_;
  std::optional<Catalogue> catalogue_;
};

}  // namespace

void bind_serving(py::module_& module) {
  module.def("number_keys", keys_numbered).def("number_integers", integers_numbered);
  module.def("find_integers", integers_found).def("draw_unseen", unseen_drawn);
  py::class_<HeldCatalogue>(module, "Catalogue", py::module_local())
      .def(py::init<const Doubles&, const Doubles&, double>())
      .def("top", &HeldCatalogue::top);
}

}  // namespace gramian::bindings
