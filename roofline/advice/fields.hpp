#pragma once
#include "roofline/advice/layers.hpp"
#include "roofline/advice/plan.hpp"
#include "roofline/advice/shortlist.hpp"
#include "roofline/fields.hpp"

// The JSON fields of advice, in the manner of roofline/fields.hpp.
namespace ridgebench::advice {

void each_field(Is<Goal> auto& value, auto visit) {
  RIDGEBENCH_FIELD(objective);
  RIDGEBENCH_FIELD(max_latency_s);
  RIDGEBENCH_FIELD(max_power_w);
  RIDGEBENCH_FIELD(accelerators);
  RIDGEBENCH_FIELD(mixed);
}

void each_field(Is<Candidate> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(price_per_hour);
  RIDGEBENCH_FIELD(memory_bytes_per_s);
  RIDGEBENCH_FIELD(launch_s);
  RIDGEBENCH_FIELD(link_bytes_per_s);
  RIDGEBENCH_FIELD(link_latency_s);
}

void each_field(Is<Headroom> auto& value, auto visit) {
  RIDGEBENCH_FIELD(latency);
  RIDGEBENCH_FIELD(power);
  RIDGEBENCH_FIELD(memory);
}

void each_field(Is<Performance> auto& value, auto visit) {
  RIDGEBENCH_FIELD(batch);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(transfer_s);
  RIDGEBENCH_FIELD(throughput);
  RIDGEBENCH_FIELD(energy_j);
  RIDGEBENCH_FIELD(cost);
  RIDGEBENCH_FIELD(rated_w);
  RIDGEBENCH_FIELD(peak_fraction);
  RIDGEBENCH_FIELD(value);
  RIDGEBENCH_FIELD(margin);
  RIDGEBENCH_FIELD(time_margin);
  RIDGEBENCH_FIELD(validated);
  RIDGEBENCH_FIELD(headroom);
  RIDGEBENCH_FIELD(meets_limits);
}

void each_field(Is<Entry> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(provenance);
  RIDGEBENCH_FIELD(chips);
  RIDGEBENCH_FIELD(performance);
  RIDGEBENCH_FIELD(by_batch);
  RIDGEBENCH_FIELD(memory_bytes);
  RIDGEBENCH_FIELD(best_batch);
  RIDGEBENCH_FIELD(best_throughput);
  RIDGEBENCH_FIELD(unranked);
  RIDGEBENCH_FIELD(break_even_w);
}

void each_field(Is<Shortlist> auto& value, auto visit) {
  RIDGEBENCH_FIELD(entries);
  RIDGEBENCH_FIELD(winners);
  RIDGEBENCH_FIELD(provisional);
  RIDGEBENCH_FIELD(nearest_miss);
}

void each_field(Is<Lead> auto& value, auto visit) {
  RIDGEBENCH_FIELD(batch);
  RIDGEBENCH_FIELD(winners);
}

void each_field(Is<Side> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(provenance);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(value);
  RIDGEBENCH_FIELD(margin);
  RIDGEBENCH_FIELD(validated);
  RIDGEBENCH_FIELD(why);
}

void each_field(Is<Contest> auto& value, auto visit) {
  RIDGEBENCH_FIELD(best);
  RIDGEBENCH_FIELD(runner_up);
  RIDGEBENCH_FIELD(advantage);
  RIDGEBENCH_FIELD(ties);
  RIDGEBENCH_FIELD(provisional);
  RIDGEBENCH_FIELD(why);
}

void each_field(Is<Part> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(chip);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(provenance);
  RIDGEBENCH_FIELD(layers);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(memory_bytes);
}

void each_field(Is<Stop> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(time_s);
  RIDGEBENCH_FIELD(before_s);
  RIDGEBENCH_FIELD(after_s);
}

void each_field(Is<Plan> auto& value, auto visit) {
  RIDGEBENCH_FIELD(performance);
  RIDGEBENCH_FIELD(parts);
  RIDGEBENCH_FIELD(stops);
  RIDGEBENCH_FIELD(crossings);
  RIDGEBENCH_FIELD(split);
  RIDGEBENCH_FIELD(best_single);
  RIDGEBENCH_FIELD(saving);
  RIDGEBENCH_FIELD(advised);
  RIDGEBENCH_FIELD(optimal);
  RIDGEBENCH_FIELD(machines);
}

}  // namespace ridgebench::advice
