#include "roofline/advice/transfers.hpp"

#include <algorithm>

namespace ridgebench::advice {
namespace {

/// Assumed: the driver call, and the wait for the copy to end. The link's latency comes on top.
constexpr double kCallSeconds = 5e-6;
/// Assumed where a device has no such parameters: PCIe 3.0 x16, and a read's round trip on it.
constexpr double kLinkGbPerSecond = 15.75;
constexpr double kLinkLatencyMicroseconds = 1;

struct LinkCost {
  double latency_s = 0;
  double seconds_per_byte = 0;
};

LinkCost host_link(const Candidate& candidate) {
  if (candidate.is_host()) return {};
  const Device& device = candidate.device;
  const double latency_us = device.find("host_latency_us").value_or(kLinkLatencyMicroseconds);
  const double gb_s = device.find("host_bandwidth_gb_s").value_or(kLinkGbPerSecond);
  return {candidate.link_latency_s.value_or(kCallSeconds + 1e-6 * latency_us),
          1 / candidate.link_bytes_per_s.value_or(1e9 * gb_s)};
}

/// Chips of one kind use their own interconnect, if they have one. Others go through the host.
LinkCost link_between(const Candidate& sender, const Candidate& receiver) {
  if (const auto gb_s = sender.device.find("link_bandwidth_gb_s"); gb_s && &sender == &receiver) {
    const double latency_us =
        sender.device.find("link_latency_us").value_or(kLinkLatencyMicroseconds);
    return {kCallSeconds + 1e-6 * latency_us, 1e-9 / *gb_s};
  }
  const LinkCost out = host_link(sender);
  const LinkCost in = host_link(receiver);
  return {out.latency_s + in.latency_s, out.seconds_per_byte + in.seconds_per_byte};
}

double memory_seconds(const Candidate& candidate, double bytes) {
  return bytes / candidate.memory_bytes_per_s.value_or(kNever);
}

}  // namespace

bool link_is_assumed(const Candidate& candidate) {
  return !candidate.is_host() && !candidate.link_bytes_per_s &&
         !candidate.device.find("host_bandwidth_gb_s");
}

TransferCost host_transfer(const Candidate& candidate, DType dtype) {
  const LinkCost link = host_link(candidate);
  return {link.latency_s, link.seconds_per_byte * element_bytes(dtype)};
}

TransferCost chip_transfer(const Candidate& sender, DType sent, const Candidate& receiver,
                           DType received) {
  const double bytes_out = element_bytes(sent);
  const double bytes_in = element_bytes(received);
  const LinkCost link = link_between(sender, receiver);
  TransferCost cost{link.latency_s, link.seconds_per_byte * bytes_out};
  if (sent != received) {
    // A conversion kernel runs on whichever side makes a large tensor arrive sooner.
    const double on_sender =
        memory_seconds(sender, bytes_out + bytes_in) + link.seconds_per_byte * bytes_in;
    const double on_receiver = cost.per_element + memory_seconds(receiver, bytes_out + bytes_in);
    cost = {link.latency_s + (on_sender < on_receiver ? sender : receiver).launch_s,
            std::min(on_sender, on_receiver)};
  }
  // A TPU's layers were timed with their activations on the chip, but a link ends in its HBM.
  if (sender.device.chip == Chip::tpu) cost.per_element += memory_seconds(sender, bytes_out);
  if (receiver.device.chip == Chip::tpu) cost.per_element += memory_seconds(receiver, bytes_in);
  return cost;
}

}  // namespace ridgebench::advice
