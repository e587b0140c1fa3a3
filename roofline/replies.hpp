#pragma once
#include <span>

#include "roofline/totals.hpp"

namespace ridgebench {

/// Gives a language model's complete total its `ttft_s`, `tpot_s` and `tokens_per_s`. `records` are
/// those that it sums.
void add_reply_times(Total& total, std::span<const Record* const> records,
                     const Generation& generation);

}  // namespace ridgebench
