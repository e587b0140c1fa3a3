#include "roofline/host.hpp"

#include <algorithm>

#include "models/counts.hpp"
#include "roofline/units.hpp"

namespace ridgebench {

void price_on_host(Record& record, const Kernel& kernel, const Device& device) {
  const auto gflop_s = device.find("host_gflop_s");
  const auto memory_gb_s = device.find("host_memory_gb_s");
  if (!gflop_s || !memory_gb_s) return;
  const Counts counts = counts_of(kernel.layer);

  double transfer = 0;
  if (const auto link_gb_s = device.find("host_bandwidth_gb_s")) {
    transfer = 2e-6 * device.find("host_latency_us").value_or(0) +
               real(kernel.activation_bytes()) / (*link_gb_s * 1e9);
  } else if (const auto memory_gib = device.find("memory_gib")) {
    // Cores on the chip have only the chip's memory.
    const double table = real(format_of(kernel.weights.format).bytes(counts.table));
    if (real(record.bytes) + table > *memory_gib * kGiB) return;
  }
  const double compute =
      std::max(real(counts.ops) / (*gflop_s * 1e9),
               real(record.sweep_bytes.value_or(record.bytes)) / (*memory_gb_s * 1e9));
  record.host_time_s = compute + transfer;
  record.details["host_compute_s"] = compute;
  record.details["host_transfer_s"] = transfer;
}

}  // namespace ridgebench
