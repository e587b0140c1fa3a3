#include "roofline/cluster.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ridgebench {
namespace {

// For a device that lacks the parameters. The last two are about what NCCL reaches on NVLink.
constexpr Count kChipsOfOneHost = 8;
constexpr double kHopUs = 2;
constexpr double kLaunchUs = 5;
constexpr double kLinkEfficiency = 0.8;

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

  double link_bytes_per_s = real(links) * *gb_s * 1e9;
  // Beyond a pair, the cards' traffic meets in the host's bridges.
  if (!link)
    link_bytes_per_s *= std::pow(2 / real(chips), device.find("pcie_sharing_exponent").value_or(1));
  const double latency_s =
      1e-6 * (device.find("collective_launch_us").value_or(kLaunchUs) +
              2 * real(hops) * device.find("link_latency_us").value_or(kHopUs));
  // A reduce-scatter and then an all-gather, in each of which a chip sends all but its own part.
  const double ring = link_bytes_per_s * real(chips) / (2 * real(chips - 1));
  const double bulk_latency_s = latency_s + 1e-6 * device.find("link_handshake_us").value_or(0);
  algorithms_.push_back(
      {bulk_latency_s, ring * device.find("link_efficiency").value_or(kLinkEfficiency)});
  // NCCL's low-latency protocols send flags along with the data, and so need no handshake.
  if (const auto share = device.find("low_latency_link_efficiency"))
    algorithms_.push_back({latency_s, link_bytes_per_s * *share});
  // A switch that sums takes each chip's buffer once, and sends the sum back meanwhile.
  if (const auto share = device.find("switch_reduction_efficiency");
      share && device.interconnect == Interconnect::switched)
    algorithms_.push_back({bulk_latency_s, link_bytes_per_s * *share});
}

Seconds Cluster::all_reduce(double bytes) const {
  double best = chips_ == 1 ? 0 : std::numeric_limits<double>::infinity();
  for (const auto& [latency_s, bytes_per_s] : algorithms_)
    best = std::min(best, latency_s + bytes / bytes_per_s);
  return {best};
}

}  // namespace ridgebench
