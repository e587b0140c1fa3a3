#include "backends/emulation/compiler.hpp"

#include "backends/emulation/engine/execute.hpp"
#include "backends/emulation/engine/fold.hpp"

namespace ridgebench::emulation {
namespace {

void lay_out(Compiled& compiled, const Placement& placement, const Machine& machine) {
  Count resident_bytes = 0;
  for (std::size_t i = 0; i < placement.homes.size(); ++i) {
    const bool resident = placement.homes[i] == Home::resident;
    Count& end = resident ? resident_bytes : compiled.off_core_bytes;
    const Count bytes = compiled.plan.tensors[i].bytes();
    compiled.placed.push_back(
        {placement.homes[i],
         {resident ? placement.resident_buffer : machine.off_core(), end, bytes}});
    end = sum({end, bytes});
  }
  compiled.residence = placement.residence;
}

/// A product goes to whichever unit is faster.
Tiled tile_product(const Contraction& job, const Setting& setting, double to_beat,
                   bool& on_matrix_unit) {
  Tiled matrix = tile(job, setting, to_beat);
  const VectorPath& path = setting.target.vector;
  to_beat = std::min(to_beat, matrix.ticks);
  const double least = real(volume(job.extent)) / real(path.cores * path.bytes_per_tick / 4);
  if (path.multiplies && real(setting.target.launch) + least < to_beat) {
    Tiled vector = tile(as_vector_job(job, setting.tensors), setting, to_beat);
    if (vector.kernel || (!matrix.kernel && !matrix.too_small)) return vector;
  }
  on_matrix_unit = true;
  return matrix;
}

/// Gives up, with the buffer that is too small if that is why, unless it can finish within
/// `to_beat`.
bool tile_plan(Compiled& compiled, const Target& target, bool with_operations, double to_beat,
               std::optional<int>& too_small) {
  for (const Phase& phase : compiled.plan.phases) {
    const Setting setting{target, compiled.plan.tensors, compiled.placed, phase.revisit,
                          with_operations};
    Stage stage{phase.steps, {}};
    for (const Job& job : phase.jobs) {
      const double left = (to_beat - compiled.ticks) / real(phase.steps.count);
      const auto* product = std::get_if<Contraction>(&job);
      Tiled tiled = product != nullptr
                        ? tile_product(*product, setting, left, compiled.multiplies_on_matrix_unit)
                        : tile(std::get<VectorJob>(job), setting, left);
      if (!tiled.kernel) {
        if (tiled.too_small) too_small = tiled.too_small;
        return false;
      }
      compiled.ticks += tiled.ticks * real(phase.steps.count);
      stage.kernels.push_back(*std::move(tiled.kernel));
    }
    compiled.program.push_back(std::move(stage));
  }
  return true;
}

}  // namespace

std::variant<Refusal, Compiled> compile(const Problem& problem, const Target& target,
                                        const std::function<Placement(const Plan&)>& place,
                                        bool with_operations) {
  std::optional<Compiled> best;
  std::optional<int> too_small;
  for (Plan& plan : lower(problem, target.numerics)) {
    Compiled compiled;
    compiled.plan = std::move(plan);
    lay_out(compiled, place(compiled.plan), target.machine);
    if (tile_plan(compiled, target, with_operations, best ? best->ticks : kMostTicks, too_small))
      best = std::move(compiled);
  }
  if (best) return *std::move(best);
  if (!too_small) return Refusal{"no unit of this device can compute the layer within 2^53 cycles"};
  const BufferSpec& buffer = target.machine.buffers[*too_small];
  return Refusal{concat("the smallest tile does not fit the ", bytes_text(real(buffer.bytes)),
                        " of '", buffer.key, "'")};
}

std::vector<double> run_for_values(const Compiled& compiled, const Machine& machine,
                                   std::span<const Count> indices) {
  Storage storage(machine, compiled.off_core_bytes);
  const auto& tensors = compiled.plan.tensors;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].initial)
      storage.write(compiled.placed[i].region, tensors[i].format, tensors[i].initial);
  }
  if (const Ticks ticks = execute(machine, compiled.program, storage);
      real(ticks) != compiled.ticks) {
    throw ProgramError(concat("the run for values took ", ticks, " cycles, the folded one ",
                              static_cast<Count>(compiled.ticks)));
  }
  const int output = compiled.plan.output;
  std::vector<double> values;
  values.reserve(indices.size());
  for (const Count index : indices)
    values.push_back(storage.read(compiled.placed[output].region, tensors[output].format, index));
  return values;
}

}  // namespace ridgebench::emulation
