#pragma once
#include "roofline/advice/advice.hpp"
#include "roofline/fields.hpp"

namespace ridgebench::advice {

// The fields that cross to and from Python, in the manner of roofline/fields.hpp.

void each_field(Is<Goal> auto& value, auto visit) {
  RIDGEBENCH_FIELD(objective);
  RIDGEBENCH_FIELD(default_objective);
  RIDGEBENCH_FIELD(runtime);
  RIDGEBENCH_FIELD(max_latency_s);
  RIDGEBENCH_FIELD(max_ttft_s);
  RIDGEBENCH_FIELD(max_tpot_s);
  RIDGEBENCH_FIELD(default_tpot);
  RIDGEBENCH_FIELD(rate);
  RIDGEBENCH_FIELD(tensor_parallel);
  RIDGEBENCH_FIELD(max_power_w);
  RIDGEBENCH_FIELD(accelerators);
  RIDGEBENCH_FIELD(mixed);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(precision);
  RIDGEBENCH_FIELD(stencil_precision);
  RIDGEBENCH_FIELD(default_precision);
  RIDGEBENCH_FIELD(weights);
  RIDGEBENCH_FIELD(kv_dtype);
  RIDGEBENCH_FIELD(prices);
}

void each_field(Is<Candidate> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(has_int8);
  RIDGEBENCH_FIELD(memory_bytes_per_s);
  RIDGEBENCH_FIELD(launch_s);
  RIDGEBENCH_FIELD(link_bytes_per_s);
  RIDGEBENCH_FIELD(link_latency_s);
  RIDGEBENCH_FIELD(machine_sizes);
}

void each_field(Is<Headroom> auto& value, auto visit) {
  RIDGEBENCH_FIELD(latency);
  RIDGEBENCH_FIELD(power);
  RIDGEBENCH_FIELD(memory);
  RIDGEBENCH_FIELD(ttft);
  RIDGEBENCH_FIELD(tpot);
}

void each_field(Is<Performance> auto& value, auto visit) {
  RIDGEBENCH_FIELD(batch);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(transfer_s);
  RIDGEBENCH_FIELD(dispatch_s);
  RIDGEBENCH_FIELD(tensor_parallel);
  RIDGEBENCH_FIELD(ttft_s);
  RIDGEBENCH_FIELD(tpot_s);
  RIDGEBENCH_FIELD(tokens_per_s);
  RIDGEBENCH_FIELD(replicas);
  RIDGEBENCH_FIELD(throughput);
  RIDGEBENCH_FIELD(energy_j);
  RIDGEBENCH_FIELD(cost);
  RIDGEBENCH_FIELD(cost_per_hour);
  RIDGEBENCH_FIELD(cost_per_million_tokens);
  RIDGEBENCH_FIELD(rated_w);
  RIDGEBENCH_FIELD(peak_fraction);
  RIDGEBENCH_FIELD(value);
  RIDGEBENCH_FIELD(margin);
  RIDGEBENCH_FIELD(time_margin);
  RIDGEBENCH_FIELD(validated);
  RIDGEBENCH_FIELD(headroom);
  RIDGEBENCH_FIELD(meets_limits);
}

void each_field(Is<Misfit> auto& value, auto visit) {
  RIDGEBENCH_FIELD(chips);
  RIDGEBENCH_FIELD(weights_bytes);
  RIDGEBENCH_FIELD(memory_bytes);
  RIDGEBENCH_FIELD(capacity_bytes);
  RIDGEBENCH_FIELD(fits_with_weights);
  RIDGEBENCH_FIELD(fits_on_chips);
}

void each_field(Is<ShortlistEntry> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(provenance);
  RIDGEBENCH_FIELD(chips);
  RIDGEBENCH_FIELD(tensor_parallel);
  RIDGEBENCH_FIELD(runtime);
  RIDGEBENCH_FIELD(performance);
  RIDGEBENCH_FIELD(by_batch);
  RIDGEBENCH_FIELD(memory_bytes);
  RIDGEBENCH_FIELD(best_batch);
  RIDGEBENCH_FIELD(best_throughput);
  RIDGEBENCH_FIELD(unranked);
  RIDGEBENCH_FIELD(break_even_w);
  RIDGEBENCH_FIELD(break_even_price_ratio);
  RIDGEBENCH_FIELD(break_even_price);
  RIDGEBENCH_FIELD(misfits);
}

void each_field(Is<Shortlist> auto& value, auto visit) {
  RIDGEBENCH_FIELD(entries);
  RIDGEBENCH_FIELD(winners);
  RIDGEBENCH_FIELD(provisional);
  RIDGEBENCH_FIELD(nearest_miss);
}

void each_field(Is<NamedDevice> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(provenance);
}

void each_field(Is<BestChoice> auto& value, auto visit) {
  RIDGEBENCH_FIELD(parts);
  RIDGEBENCH_FIELD(performance);
  RIDGEBENCH_FIELD(split);
}

void each_field(Is<Int8Shortlist> auto& value, auto visit) {
  each_field(static_cast<const Shortlist&>(value), visit);
  RIDGEBENCH_FIELD(power_basis);
  RIDGEBENCH_FIELD(best);
}

void each_field(Is<LayerShape> auto& value, auto visit) {
  RIDGEBENCH_FIELD(layer);
  RIDGEBENCH_FIELD(names);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(why);
  RIDGEBENCH_FIELD(share);
}

void each_field(Is<Profile> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(batch);
  RIDGEBENCH_FIELD(shares);
  RIDGEBENCH_FIELD(costliest);
}

void each_field(Is<PlacementPart> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(chip);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(provenance);
  RIDGEBENCH_FIELD(layers);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(memory_bytes);
}

void each_field(Is<PlacedLayer> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(before_s);
  RIDGEBENCH_FIELD(after_s);
}

void each_field(Is<Placement> auto& value, auto visit) {
  RIDGEBENCH_FIELD(performance);
  RIDGEBENCH_FIELD(parts);
  RIDGEBENCH_FIELD(crossings);
  RIDGEBENCH_FIELD(split);
  RIDGEBENCH_FIELD(best_single);
  RIDGEBENCH_FIELD(saving);
  RIDGEBENCH_FIELD(advised);
  RIDGEBENCH_FIELD(optimal);
  RIDGEBENCH_FIELD(machines);
}

void each_field(Is<BatchWinners> auto& value, auto visit) {
  RIDGEBENCH_FIELD(batch);
  RIDGEBENCH_FIELD(winners);
}

void each_field(Is<Flip> auto& value, auto visit) {
  RIDGEBENCH_FIELD(after_batch);
  RIDGEBENCH_FIELD(batch);
  RIDGEBENCH_FIELD(from);
  RIDGEBENCH_FIELD(to);
  RIDGEBENCH_FIELD(tie);
}

void each_field(Is<PaddingHint> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(names);
  RIDGEBENCH_FIELD(layer);
  RIDGEBENCH_FIELD(key);
  RIDGEBENCH_FIELD(size);
  RIDGEBENCH_FIELD(trimmed);
  RIDGEBENCH_FIELD(padded);
  RIDGEBENCH_FIELD(width);
  RIDGEBENCH_FIELD(unit);
  RIDGEBENCH_FIELD(trimmed_layer);
  RIDGEBENCH_FIELD(saving);
  RIDGEBENCH_FIELD(network_saving);
}

void each_field(Is<RuntimeEffect> auto& value, auto visit) {
  RIDGEBENCH_FIELD(runtime);
  RIDGEBENCH_FIELD(performance);
  RIDGEBENCH_FIELD(slowdown);
  RIDGEBENCH_FIELD(winners);
}

void each_field(Is<NetworkAdvice> auto& value, auto visit) {
  RIDGEBENCH_FIELD(name);
  RIDGEBENCH_FIELD(batch);
  RIDGEBENCH_FIELD(batches);
  RIDGEBENCH_FIELD(layers);
  RIDGEBENCH_FIELD(stencils);
  RIDGEBENCH_FIELD(macs);
  RIDGEBENCH_FIELD(input_len);
  RIDGEBENCH_FIELD(output_len);
  RIDGEBENCH_FIELD(goal);
  RIDGEBENCH_FIELD(complete);
  RIDGEBENCH_FIELD(own_formats);
  RIDGEBENCH_FIELD(power_basis);
  RIDGEBENCH_FIELD(best);
  RIDGEBENCH_FIELD(shortlist);
  RIDGEBENCH_FIELD(quantised);
  RIDGEBENCH_FIELD(profile);
  RIDGEBENCH_FIELD(plan);
  RIDGEBENCH_FIELD(plan_time_s);
  RIDGEBENCH_FIELD(single_device_time_s);
  visit("leads", value.trend.leads);
  visit("flips", value.trend.flips);
  visit("at_one_batch", value.trend.at_one_batch);
  RIDGEBENCH_FIELD(hints);
  RIDGEBENCH_FIELD(failures);
  RIDGEBENCH_FIELD(smallest);
  RIDGEBENCH_FIELD(runtimes);
  RIDGEBENCH_FIELD(caveats);
}

void each_field(Is<LayerOnDevice> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(provenance);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(value);
  RIDGEBENCH_FIELD(margin);
  RIDGEBENCH_FIELD(validated);
  RIDGEBENCH_FIELD(why);
}

void each_field(Is<LayerAdvice> auto& value, auto visit) {
  RIDGEBENCH_FIELD(workload);
  RIDGEBENCH_FIELD(name);
  RIDGEBENCH_FIELD(layer);
  RIDGEBENCH_FIELD(kind);
  RIDGEBENCH_FIELD(count);
  RIDGEBENCH_FIELD(index);
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(provenance);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(value);
  RIDGEBENCH_FIELD(why);
  RIDGEBENCH_FIELD(runner_up);
  RIDGEBENCH_FIELD(advantage);
  RIDGEBENCH_FIELD(ties);
  RIDGEBENCH_FIELD(provisional);
  RIDGEBENCH_FIELD(tie);
  RIDGEBENCH_FIELD(placed);
  RIDGEBENCH_FIELD(fused_into);
}

void each_field(Is<Rival> auto& value, auto visit) {
  each_field(static_cast<const NamedDevice&>(value), visit);
  RIDGEBENCH_FIELD(role);
  RIDGEBENCH_FIELD(ratio);
}

void each_field(Is<Int8Conclusion> auto& value, auto visit) {
  RIDGEBENCH_FIELD(same_basis);
  RIDGEBENCH_FIELD(ratio);
  RIDGEBENCH_FIELD(better);
  RIDGEBENCH_FIELD(ties);
  RIDGEBENCH_FIELD(provisional);
}

void each_field(Is<Conclusion> auto& value, auto visit) {
  RIDGEBENCH_FIELD(kind);
  RIDGEBENCH_FIELD(succeeded);
  RIDGEBENCH_FIELD(some_device_meets_limits);
  RIDGEBENCH_FIELD(ties);
  RIDGEBENCH_FIELD(rivals);
  RIDGEBENCH_FIELD(near_latency_limit);
  RIDGEBENCH_FIELD(provisional);
  RIDGEBENCH_FIELD(int8);
  RIDGEBENCH_FIELD(hints);
}

void each_field(Is<Advice> auto& value, auto visit) {
  RIDGEBENCH_FIELD(network);
  RIDGEBENCH_FIELD(layers);
  RIDGEBENCH_FIELD(conclusion);
  RIDGEBENCH_FIELD(warnings);
}

}  // namespace ridgebench::advice
