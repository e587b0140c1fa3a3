#include "backends/emulation/breakdown.hpp"

#include <algorithm>
#include <utility>

namespace ridgebench::emulation {
namespace {

using Details = std::map<std::string, double>;

/// Attributes the slowest core's time to causes. It sets each cause's time to zero in turn, and the
/// time saved is that cause's stall. What remains is the matrix unit's own work, so the parts add
/// up to the whole.
void add_stalls(Details& details, const ChipLayout& machine, const CoreKernel& kernel,
                double times) {
  const Block* slowest = nullptr;
  double left = 0;
  for (const CoreGroup& group : kernel.groups) {
    if (const double ticks = fold(machine, kernel.flags, group.body); ticks >= left) {
      slowest = &group.body;
      left = ticks;
    }
  }
  details["stall_cycles_launch"] += times * real(kernel.launch);
  details["stall_cycles_shared_bandwidth"] +=
      times * std::max(0.0, real(kernel.shared_floor) - left);
  Waived waived{.latencies = true};
  const auto charge = [&](const std::string& cause) {
    const double ticks = fold(machine, kernel.flags, *slowest, waived);
    details["stall_cycles_" + cause] += times * (std::exchange(left, ticks) - ticks);
  };
  charge("latency");
  for (const Cause cause :
       {Cause::outputs, Cause::inputs, Cause::weights, Cause::vector, Cause::feed}) {
    waived.causes |= only(static_cast<int>(cause));
    charge(std::string(name_of(cause)));
  }
  details["matrix_cycles"] += times * left;
}

}  // namespace

Details breakdown(const Compiled& compiled, const Tally& tally, const Target& target,
                  const Problem& problem) {
  const ChipLayout& machine = target.machine;
  Details details;
  for (const auto& [steps, kernels] : compiled.program) {
    for (const CoreKernel& kernel : kernels)
      add_stalls(details, machine, kernel, real(steps.count));
  }

  const Count matrix_cores = target.matrix ? target.matrix->cores : target.vector.cores;
  for (int unit = 0; unit < std::ssize(machine.units); ++unit) {
    const bool vector_side = unit == target.vector.fetch.unit ||
                             unit == target.vector.compute.unit || unit == target.vector.store;
    details["utilisation_" + machine.units[unit]] =
        tally.busy[unit] /
        (compiled.ticks * real(vector_side ? target.vector.cores : matrix_cores));
  }

  const Work& work = tally.work;
  const Counts counts = counts_of(problem.layer());
  const double useful = counts.macs > 0 ? real(counts.macs) : real(counts.ops) / 2;
  details["issued_macs"] = work.macs;
  details["vector_ops"] = work.vector_ops;
  if (work.macs > 0) details["padding_waste"] = std::max(0.0, 1 - useful / work.macs);
  details["bytes_buffers"] = work.buffer_bytes;
  details["bytes_cache"] = work.cache_bytes;
  details["bytes_dram"] = work.dram_bytes;
  details["bytes_host"] = work.host_bytes;
  if (counts.macs > 0) {
    const double per_mac = 1 / format_of(problem.dtype()).bytes_per_element() / real(counts.macs);
    details["buffer_accesses_per_mac"] = work.buffer_bytes * per_mac;
    details["dram_accesses_per_mac"] = work.dram_bytes * per_mac;
  }
  return details;
}

}  // namespace ridgebench::emulation
