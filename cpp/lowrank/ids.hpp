// Numbers the distinct ids of a column in one pass or two, without sorting the column.
#pragma once

#include "core/vector.hpp"

namespace gramian {

// Ids that are equal if their bytes are: a row for each.
using Keys = ConstMatrix<char>;
using IntegerIds = ConstMatrix<Index>;  // one column

// Numbers keys in order of appearance, and returns the row where each first appears.
List<Index> number_keys(Keys keys, std::int32_t* numbers);

// Numbers integers in ascending order, and returns the distinct ones.
List<Index> number_integers(IntegerIds ids, std::int32_t* numbers);

// The place of each id among the ascending `known`, or -1.
void find_integers(std::span<const Index> known, IntegerIds ids, std::int32_t* numbers);

}  // namespace gramian
