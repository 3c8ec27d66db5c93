#include "programs/basis.hpp"

#include "blas/copy.hpp"
#include "factor/lu.hpp"
#include "programs/algebra.hpp"

namespace gramian::programs {

Basis::Basis(View c) : c_(c), n_(c.cols), transposed_(c.size()) {
  if (!c.empty()) copy(c.transposed(), as_rows(transposed_.data(), n_, c.rows));
  const Index most = std::min(c.rows, n_) + 1, stride = padded_stride<double>(most);
  store_.resize(most * stride);
  room_ = {store_.data(), most, most, stride, 1};
  reset();
}

void Basis::reset() {
  columns_.clear(), rows_.clear();
  is_basic_.assign(n_, false), is_basic_.resize(n_ + c_.rows, true);
}

void Basis::refactor() {
  const Index k = size();
  if (k == 0) return;
  const ScratchMatrix<double> block(k, k);
  const Scratch<Index> swaps(k);
  for (Index t = 0; t < k; ++t) {
    for (Index p = 0; p < k; ++p) block(t, p) = c_(rows_[t], columns_[p]);
  }
  factor_lu<double>(block, swaps);
  for (Index t = 0; t < k; ++t) {
    if (!(std::abs(block(t, t)) > 1e-15)) return reset();
  }
  LU<double>{block.view(), swaps}.invert(inverse());
}

void Basis::complete(Vector& values) const {
  const Scratch<double> missed(size()), correction(size());
  for (int round = 0; round < 2; ++round) {
    for (Index t = 0; const Index i : rows_)
      missed[t++] = values[n_ + i] - dot(c_.at(i, 0), values.data(), n_);
    apply(correction.data(), Update::assign, inverse(), missed.data());
    for (Index p = 0; const Index j : columns_) values[j] += correction[p++];
  }
  for (Index i = 0; i < c_.rows; ++i) {
    if (contains(n_ + i)) values[n_ + i] = dot(c_.at(i, 0), values.data(), n_);
  }
}

Vector Basis::magnitudes(Values values) const {
  Vector sizes(values.size()), terms;
  for (Index j = 0; j < n_; ++j) sizes[j] = std::abs(values[j]);
  for (const Index i : rows_) terms.push_back(magnitude(c_.at(i, 0), values.first(n_)));
  for (Index p = 0; p < size(); ++p) sizes[columns_[p]] = magnitude(room_.at(p, 0), terms);
  for (Index i = 0; i < c_.rows; ++i)
    sizes[n_ + i] = magnitude(c_.at(i, 0), Values(sizes).first(n_));
  return sizes;
}

void Basis::column(Index entering, Vector& rates) const {
  const Index m = c_.rows;
  const Scratch<double> pushed(size()), moved(size());
  for (Index t = 0; const Index i : rows_)
    pushed[t++] = entering < n_ ? -transposed_[entering * m + i] : double(n_ + i == entering);
  apply(moved.data(), Update::assign, inverse(), pushed.data());
  rates.assign(n_ + m, 0);
  for (Index p = 0; const Index j : columns_) rates[j] = moved[p++];
  if (entering < n_) rates[entering] = 1;
  for (Index j = 0; j < n_ && size() < m; ++j) {
    if (rates[j] != 0) add_scaled(rates.data() + n_, transposed_.data() + j * m, m, rates[j]);
  }
  if (size() == m) std::fill_n(rates.data() + n_, m, 0.0);
  for (const Index i : rows_) rates[n_ + i] = 0;
  rates[entering] = 1;
}

void Basis::price(Values weights, Vector& rates) const {
  rates.assign(weights.begin(), weights.begin() + n_), rates.resize(n_ + c_.rows, 0);
  for (Index i = 0; i < c_.rows; ++i) {
    if (weights[n_ + i] != 0) add_scaled(rates.data(), c_.at(i, 0), n_, weights[n_ + i]);
  }
  const Scratch<double> duals(size(), 0);
  for (Index p = 0; p < size(); ++p) {
    const double weight = rates[columns_[p]];
    if (weight != 0) add_scaled(duals.data(), room_.at(p, 0), size(), weight);
  }
  for (Index t = 0; const Index i : rows_) {
    const double dual = rates[n_ + i] = duals[t++];
    if (dual != 0) add_scaled(rates.data(), c_.at(i, 0), n_, -dual);
  }
  for (const Index j : columns_) rates[j] = 0;
}

// The inverse is the part of the tableau that gives the basic columns from the nonbasic rows. It
// gains a line for each variable that joins those lists, and loses one for each that goes.
void Basis::exchange(Index entering, Index leaving, Values column, Values row) {
  const Index k = size();
  const double pivot = column[leaving];
  double* const added = room_.at(k, 0);
  for (Index t = 0; t < k; ++t) added[t] = -row[n_ + rows_[t]] / pivot;
  added[k] = 1 / pivot;
  for (Index p = 0; p < k; ++p) {
    const double rate = column[columns_[p]];
    room_(p, k) = 0;
    if (rate != 0) add_scaled(room_.at(p, 0), added, k + 1, rate);
  }
  if (entering < n_) columns_.push_back(entering);
  if (leaving >= n_) rows_.push_back(leaving - n_);
  if (leaving < n_) {
    const Index p = std::ranges::find(columns_, leaving) - columns_.begin(), last = size() - 1;
    if (p != last) std::copy_n(room_.at(last, 0), k + 1, room_.at(p, 0));
    columns_[p] = columns_.back(), columns_.pop_back();
  }
  if (entering >= n_) {
    const Index t = std::ranges::find(rows_, entering - n_) - rows_.begin();
    for (Index p = 0; p < size(); ++p) room_(p, t) = room_(p, std::ssize(rows_) - 1);
    rows_[t] = rows_.back(), rows_.pop_back();
  }
  is_basic_[entering] = true, is_basic_[leaving] = false;
}

}  // namespace gramian::programs
