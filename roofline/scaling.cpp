#include "roofline/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "roofline/totals.hpp"

namespace ridgebench {
namespace {

// For a device without the figures: the cards that one host holds, and a hop between two of them.
constexpr Count kChipsOfOneHost = 8;
constexpr double kHopUs = 2;

/// Sides whose product is `chips`, as near to equal as its factors allow, shortest first.
std::vector<Count> torus_sides(Count chips, Count axes) {
  std::vector<Count> sides;
  for (; axes > 1; --axes) {
    auto side = static_cast<Count>(std::pow(real(chips), 1 / real(axes)) + 1e-9);
    while (chips % side != 0) --side;
    if (side > 1) sides.push_back(side);
    chips /= side;
  }
  sides.push_back(chips);
  std::ranges::sort(sides);
  return sides;
}

void scale(std::optional<double>& value, double factor) {
  if (value) *value *= factor;
}

void multiply(Record& record, Count chips) {
  record.chips = chips;
  for (Count* count : {&record.macs, &record.ops, &record.bytes}) *count = product({*count, chips});
  if (record.traffic_bytes) record.traffic_bytes = product({*record.traffic_bytes, chips});
  for (auto* value :
       {&record.ops_per_s, &record.energy_j, &record.power_w, &record.idle_w, &record.tdp_w}) {
    scale(*value, real(chips));
  }
  for (auto& [key, value] : record.details) {
    if (key.starts_with("joules_")) value *= real(chips);
  }
}

/// The chips draw their idle watts meanwhile, or where those are unknown the same as before.
void wait_for_links(Record& record, double wait) {
  record.all_reduce_s = wait;
  record.provenance = Provenance::modelled;
  if (!record.time_s) {
    record.host_time_s = record.host_time_s.value_or(0) + wait;
    return;
  }
  const double time = *record.time_s + wait;
  const double busy = *record.time_s / time;
  record.time_s = time;
  record.uncertainty.reset();
  for (auto* rate : {&record.ops_per_s, &record.peak_fraction, &record.roof_fraction,
                     &record.tdp_ops_per_joule}) {
    scale(*rate, busy);
  }
  record.above_roof = record.roof_fraction > 1;
  if (!record.energy_j || !record.power_w) return;
  const double waiting = record.idle_w.value_or(*record.power_w) * wait;
  if (record.details.contains("joules_idle")) record.details["joules_idle"] += waiting;
  const double joules = *record.energy_j + waiting;
  record.energy_j = joules;
  record.power_w = joules / time;
  record.ops_per_joule = real(record.ops) / joules;
}

}  // namespace

Cluster::Cluster(const Device& device, Count chips) : chips_(chips) {
  if (chips < 1) throw InputError(concat("the chip count must be at least 1, not ", chips));
  if (chips == 1) return;
  const auto refusal = [&](const std::string& why) {
    return InputError(concat(device.name, " cannot run on ", chips, " chips: ", why));
  };
  if (device.provenance == Provenance::measured) {
    throw refusal(
        "it is real hardware, and only one is measured; name other devices with --device");
  }
  const auto whole = [&](std::string_view key, double otherwise) {
    return static_cast<Count>(device.find(key).value_or(otherwise));
  };
  const bool link = device.interconnect != Interconnect::host;
  const auto gb_s = device.find(link ? "link_bandwidth_gb_s" : "host_bandwidth_gb_s");
  if (!gb_s) throw refusal("no link between such chips is modelled");
  if (const Count most = whole("pod_chips", kChipsOfOneHost); chips > most) {
    throw refusal(device.find("pod_chips") ? concat("its largest pod has ", most, " (pod_chips)")
                                           : concat("one host holds at most ", most));
  }

  Count links = link ? whole("links", 1) : 1;
  Count hops = chips - 1;
  if (device.interconnect == Interconnect::torus) {
    Count neighbours = 0;
    hops = 0;
    std::vector<std::string> sides;
    for (const Count side : torus_sides(chips, whole("torus_axes", 1))) {
      neighbours += std::min<Count>(side - 1, 2);
      hops += side - 1;
      sides.push_back(concat(side));
    }
    links = std::min(links, neighbours);
    topology_ = sides.size() > 1 ? concat("a ", join(sides, "x"), " torus") : "a ring of its links";
  } else if (device.interconnect == Interconnect::mesh) {
    links = std::min(links, chips - 1);
    topology_ = "rings on its direct links";
  } else {
    topology_ = link ? "a ring on its own fabric" : "a ring on PCIe";
  }
  bytes_per_s_ = real(links) * *gb_s * 1e9;
  latency_s_ = 2 * real(hops) * device.find("link_latency_us").value_or(kHopUs) * 1e-6;
}

// A reduce-scatter and then an all-gather, in each of which a chip sends all but its own part.
Seconds Cluster::all_reduce(double bytes) const {
  if (chips_ == 1) return {0};
  return {2 * bytes * real(chips_ - 1) / real(chips_) / bytes_per_s_ + latency_s_};
}

DataParallelism::DataParallelism(const Plan& plan, const Device& device)
    : cluster_(device, plan.chips) {
  for (const PlanNode& node : plan.nodes) all_reduced_ += real(node.all_reduced) * real(node.count);
}

void DataParallelism::widen(Record& record, const PlanNode& node) const {
  if (!node.unsharded) return;
  record.chip_layer = std::exchange(record.layer, to_text(*node.unsharded));
  multiply(record, cluster_.chips());
  if (node.all_reduced == 0 || !(record.time_s || record.host_time_s)) return;
  // Frameworks send gradients in large buckets, so a step pays the hops once.
  const DType gradients = precision_of(record).activations;
  const Seconds all = cluster_.all_reduce(all_reduced_ * format_of(gradients).bytes_per_element());
  wait_for_links(record, all.value * real(node.all_reduced) / all_reduced_);
  record.notes.push_back(concat("modelled and unvalidated: the time includes an all-reduce over ",
                                cluster_.topology(), ", which overlaps no other work"));
}

}  // namespace ridgebench
