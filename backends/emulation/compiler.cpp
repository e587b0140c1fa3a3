#include "backends/emulation/compiler.hpp"

#include "backends/emulation/engine/execute.hpp"
#include "backends/emulation/engine/fold.hpp"
#include "backends/emulation/tiling/stream.hpp"

namespace ridgebench::emulation {
namespace {

void lay_out(Compiled& compiled, const Placement& placement, const ChipLayout& machine) {
  Count resident_bytes = 0;
  for (std::size_t i = 0; i < placement.homes.size(); ++i) {
    const bool resident = placement.homes[i] == Home::resident;
    Count& end = resident ? resident_bytes : compiled.off_core_bytes;
    const Count bytes = compiled.plan.tensors[i].bytes();
    compiled.placed.push_back(
        {placement.homes[i],
         {resident ? placement.resident_buffer : machine.off_core(), end, bytes},
         placement.hits.empty() ? 0 : placement.hits[i]});
    compiled.initial.push_back(compiled.placed.back().region);
    end = sum({end, bytes});
  }
  for (const int tensor : placement.copied) {
    Region& source = compiled.initial[tensor];
    source = {machine.off_core(), compiled.off_core_bytes, source.bytes};
    compiled.off_core_bytes = sum({compiled.off_core_bytes, source.bytes});
  }
  compiled.residence = placement.residence;
}

void append(Compiled& compiled, const CoreKernel& kernel, const ChipLayout& machine) {
  compiled.ticks += fold(machine, kernel);
  compiled.program.push_back({{}, {kernel}});
}

/// Copies a tensor from DRAM to its home, in one transfer that overlaps nothing.
void copy_home(Compiled& compiled, int tensor, const Target& target) {
  const JobTensor& data = compiled.plan.tensors[tensor];
  const Shape extent = shape_of({{kColumn, data.elements}});
  const auto view = [&](const Region& region) {
    return dense_view(region, data.format, extent, only(kColumn));
  };
  Work work{.dram_bytes = data.stored_bytes()};
  const bool resident = compiled.placed[tensor].home == Home::resident;
  (resident ? work.buffer_bytes : work.cache_bytes) = real(data.bytes());
  Ticks ticks = shared_floor(target.memory, work);
  if (data.packing < 1) {
    const double rate = target.memory.widening_rate * real(target.vector.cores);
    ticks = std::max(ticks, static_cast<Ticks>(real(data.bytes()) / rate));
    work.vector_ops = kWideningPasses * real(data.elements);
  }
  const Instruction copy{
      target.vector.fetch.unit, ticks, data.role == Role::weights ? Cause::weights : Cause::inputs,
      work,
      std::make_shared<const Operation>(Operation{
          {}, extent, view(compiled.placed[tensor].region), view(compiled.initial[tensor])})};
  append(compiled, {{}, {{{}, {copy}}}}, target.machine);
}

/// Tiles a GEMM for the matrix unit or the vector unit, whichever is faster.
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

/// Returns false unless the plan can finish within `to_beat`. If a buffer was too small, it sets
/// `too_small`.
bool tile_plan(Compiled& compiled, const Target& target, bool with_operations, double to_beat,
               std::optional<int>& too_small) {
  for (const Phase& phase : compiled.plan.phases) {
    const Setting setting{target, compiled.plan.tensors, compiled.placed, phase.revisit,
                          with_operations};
    Stage stage{phase.steps, {}};
    for (const Job& job : phase.jobs) {
      const bool follows = phase.one_launch && !stage.kernels.empty();
      const double left =
          (to_beat - compiled.ticks) / real(phase.steps.count) + real(follows ? target.launch : 0);
      bool& on_matrix_unit = compiled.multiplies_on_matrix_unit;
      Tiled tiled = std::visit(
          Overloaded{[&](const Contraction& product) {
                       return tile_product(product, setting, left, on_matrix_unit);
                     },
                     [&](const VectorJob& vector) { return tile(vector, setting, left); },
                     [&](const AttentionJob& attention) {
                       on_matrix_unit = target.matrix.has_value();
                       return tile(attention, setting, left);
                     }},
          job);
      if (!tiled.kernel) {
        if (tiled.too_small) too_small = tiled.too_small;
        return false;
      }
      const Ticks saved = follows ? std::min(tiled.kernel->launch, target.launch) : 0;
      tiled.kernel->launch -= saved;
      compiled.ticks += (tiled.ticks - real(saved)) * real(phase.steps.count);
      stage.kernels.push_back(*std::move(tiled.kernel));
    }
    compiled.program.push_back(std::move(stage));
  }
  return true;
}

}  // namespace

std::variant<Refusal, Compiled> compile(const Problem& problem, const Packing& packing,
                                        const Target& target, const Placer& place,
                                        bool with_operations) {
  std::optional<Compiled> best;
  std::optional<int> too_small;
  const auto prologue = target.prologue ? target.prologue(problem.layer()) : std::nullopt;
  for (const JobPlan& plan : lower(problem, packing, target.numerics)) {
    for (const Placement& placement : place(plan)) {
      Compiled compiled;
      compiled.plan = plan;
      lay_out(compiled, placement, target.machine);
      for (const int tensor : placement.copied) copy_home(compiled, tensor, target);
      if (prologue) append(compiled, *prologue, target.machine);
      if (tile_plan(compiled, target, with_operations, best ? best->ticks : kMostTicks, too_small))
        best = std::move(compiled);
    }
  }
  if (best) return *std::move(best);
  if (!too_small) return Refusal{"no unit of this device can compute the layer within 2^53 cycles"};
  const BufferSpec& buffer = target.machine.buffers[*too_small];
  return Refusal{concat("the smallest tile does not fit the ", bytes_text(real(buffer.bytes)),
                        " of '", buffer.key, "'")};
}

std::vector<double> run_for_values(const Compiled& compiled, const ChipLayout& machine,
                                   std::span<const Count> indices) {
  Storage storage(machine, compiled.off_core_bytes);
  const auto& tensors = compiled.plan.tensors;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].initial)
      storage.write(compiled.initial[i], tensors[i].format, tensors[i].initial);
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
