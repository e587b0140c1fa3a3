#include "roofline/replies.hpp"

#include <algorithm>
#include <iterator>

namespace ridgebench {
namespace {

std::optional<double> first_token_s(const Total& total, std::span<const Record* const> records,
                                    const Generation& generation) {
  if (generation.prompts > total.chips / total.tensor_parallel)
    return std::ranges::max(records, {}, &Record::ttft_s)->ttft_s;
  std::vector<const Record*> prefill;
  std::ranges::copy_if(records, std::back_inserter(prefill), [&](const Record* record) {
    return record->index < generation.prefill_layers;
  });
  if (prefill.empty()) return std::nullopt;
  return add_up(prefill, generation.prefill_layers, HostLayers::priced).time_s;
}

}  // namespace

void add_reply_times(Total& total, std::span<const Record* const> records,
                     const Generation& generation) {
  const double time = total.time_s.value_or(0);
  if (!total.complete || time <= 0) return;
  total.tokens_per_s = real(generation.prompts) * real(generation.output_len) / time;
  total.ttft_s = first_token_s(total, records, generation);
  if (total.ttft_s && generation.output_len > 1)
    total.tpot_s = (time - *total.ttft_s) / real(generation.output_len - 1);
}

}  // namespace ridgebench
