#include "backends/emulation/timeline.hpp"

#include "backends/emulation/engine/fold.hpp"
#include "backends/emulation/engine/schedule.hpp"

namespace ridgebench::emulation {
namespace {

/// Drops all cores but the first, without changing the kernel's time.
void keep_first_core(CoreKernel& kernel, const ChipLayout& machine) {
  kernel.shared_floor = static_cast<Ticks>(fold(machine, kernel)) - kernel.launch;
  kernel.groups.resize(1);
  for (Span& span : kernel.groups[0].spread) span.count = 1;
}

}  // namespace

Timeline timeline(const ChipLayout& machine, Program program, double clock_hz, Count most_slices) {
  Timeline result;
  Ticks now = 0;
  const auto add = [&](const std::string& track, std::string name, Ticks start, Ticks ticks) {
    result.complete = std::ssize(result.slices) < most_slices;
    if (result.complete && ticks > 0) {
      result.slices.push_back(
          {track, std::move(name), {real(now + start) / clock_hz}, {real(ticks) / clock_hz}});
    }
    return result.complete;
  };
  for (auto& [steps, kernels] : program) {
    std::vector<std::string> labels;
    for (CoreKernel& kernel : kernels) {
      double cores = 0;
      for (const CoreGroup& group : kernel.groups) cores += group.cores();
      labels.push_back(concat("kernel on ", cores, cores > 1 ? " cores" : " core"));
      keep_first_core(kernel, machine);
    }
    for (Count step = 0; step < steps.count; ++step) {
      for (std::size_t i = 0; i < kernels.size(); ++i) {
        const CoreKernel& kernel = kernels[i];
        add("kernels", "launch", 0, kernel.launch);
        add("kernels", labels[i], kernel.launch, kernel.shared_floor);
        now += schedule(machine, {{{}, {kernel}}}, [&](const Issue& issue) {
          const Instruction& instruction = issue.instruction;
          return add("core 0 " + machine.units[instruction.unit],
                     std::string(name_of(instruction.cause)), issue.start, instruction.ticks);
        });
        if (!result.complete) return result;
      }
    }
  }
  return result;
}

}  // namespace ridgebench::emulation
