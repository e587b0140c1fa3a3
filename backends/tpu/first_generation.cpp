#include <algorithm>

#include "backends/tpu/chips.hpp"

namespace ridgebench::tpu {
namespace {

using namespace emulation;

// One unit for each of the chip's instructions, and one for the shift from the FIFO to the array.
enum Unit : std::uint8_t { kReadHost, kReadWeights, kShift, kMatrix, kActivate, kWriteHost };
enum Buffer : std::uint8_t { kUnified, kFifo, kArray, kAccumulators };
enum Level : std::uint8_t { kUnifiedLevel, kDramLevel, kHostLevel };

constexpr int kFifoTiles = 4;

/// A 16-bit input takes two cycles to enter, and a 16-bit weight two of the array's columns.
Target target_of(const FirstGenerationChip& chip, double clock_hz,
                 Element activations = Element::int8, Element weights = Element::int8) {
  const Count side = chip.array_side;
  const Count tile = side * side;
  const Count columns = ceil_div(side, Encoding{weights}.bytes());
  const auto pcie_latency = static_cast<Ticks>(chip.host_latency_us * 1e-6 * clock_hz);
  const auto activate_latency = chip.activate_latency_cycles;

  Target target;
  target.machine = {
      .units = {"read_host", "read_weights", "weight_shift", "matrix", "activate", "write_host"},
      .buffers = {{"Unified Buffer", static_cast<Count>(chip.unified_buffer_mib * kMiB),
                   "unified_buffer_mib"},
                  {"weight FIFO", kFifoTiles * tile, "array_side"},
                  {"array", 2 * tile, "array_side"},  // The active tile and the next.
                  {"accumulators", static_cast<Count>(chip.accumulators_mib * kMiB),
                   "accumulators_mib"}},
      .dispatch = chip.dispatch_cycles};
  target.numerics = {.storage = {Element::int8},
                     .fixed_point = true,
                     .array_depth = side,
                     .activations = activations,
                     .weights = weights};
  target.memory = {.dram_rate = chip.memory_bandwidth_gb_s * 1e9 / clock_hz,
                   .host_rate = chip.host_bandwidth_gb_s * 1e9 / clock_hz};

  MatrixPath& matrix = target.matrix.emplace();
  matrix.fetch_a = {kReadHost, kUnified, 2, pcie_latency};
  matrix.fetch_b = {kReadWeights, kFifo, kFifoTiles};
  matrix.padding_b = {columns, side,
                      columns < side};  // A part-filled tile costs a whole tile's fetch.
  matrix.feed_b = Feed{{kShift, kArray}, real(side)};
  matrix.multiply = {
      .unit = kMatrix, .buffer = kAccumulators, .latency = 2 * side - 2};  // Fill and drain.
  matrix.drain = {kActivate, kUnified, 2, activate_latency};
  matrix.store = kWriteHost;
  matrix.drain_lanes = real(side);
  matrix.granule = {1, side, columns};
  matrix.macs_per_tick = real(side * columns) / real(Encoding{activations}.bytes());
  matrix.row_tiles = {8, 32, 128, 256, 512, 1024, 1536, 2048, 4096, 8192, 16384};
  matrix.column_tiles = {columns};
  matrix.depth_blocks = {side};

  // Its functions are tables, so each takes one pass. It is no place for a layer's MACs.
  target.vector = {.fetch = matrix.fetch_a,
                   .compute = matrix.drain,
                   .scratch = kAccumulators,
                   .store = kWriteHost,
                   .padding = {},
                   .bytes_per_tick = 4 * side,
                   .narrowest = 4,
                   .passes = {}};
  // A block of keys is one tile of weights, and its rows should outlast that tile's fetch.
  target.attention = {.matrix = matrix,
                      .vector = target.vector,
                      .block_rows = 8 * side,
                      .block_keys = side,
                      .memory = target.memory};
  target.launch = activate_latency;
  return target;
}

/// DRAM feeds only the array. So whatever the array holds comes from there, and all else is in the
/// Unified Buffer or, if it does not fit, streams from and to the host.
Placement place(const JobPlan& plan, Count unified_bytes) {
  Placement placement{std::vector(plan.tensors.size(), Home::resident),
                      {.weights = kDramLevel, .activations = kUnifiedLevel, .weights_stay = false},
                      kUnified};
  for (const Phase& phase : plan.phases) {
    for (const Job& job : phase.jobs) {
      if (const auto* product = std::get_if<Contraction>(&job))
        placement.homes[product->b.tensor] = Home::dram;
      if (const auto* attention = std::get_if<AttentionJob>(&job))
        placement.homes[attention->keys] = placement.homes[attention->values] = Home::dram;
    }
  }
  double wanted = 0;
  bool has_table = false;
  for (std::size_t i = 0; i < plan.tensors.size(); ++i) {
    if (placement.homes[i] != Home::resident) continue;
    if (plan.tensors[i].role == Role::weights) {
      placement.homes[i] = Home::host;
      placement.residence.weights = kHostLevel;
      has_table = true;
    } else {
      wanted += real(plan.tensors[i].bytes());
    }
  }
  // A table's rows need room to arrive in.
  if (wanted > real(has_table ? unified_bytes / 2 : unified_bytes)) {
    std::ranges::replace(placement.homes, Home::resident, Home::host);
    placement.residence.activations = kHostLevel;
  }
  return placement;
}

std::vector<std::string> notes_on(const Compiled& compiled, const Request& request) {
  std::vector<std::string> notes;
  const Layer& layer = request.problem.layer();
  if (compiled.residence.activations == kHostLevel) {
    notes.emplace_back(
        "the activations exceed the Unified Buffer, and stream from and to the host over PCIe");
  }
  if (std::holds_alternative<Embedding>(layer)) {
    notes.emplace_back("the table stays on the host, since DRAM feeds only the array");
  }
  if (std::holds_alternative<Attention>(layer)) {
    notes.emplace_back(
        "keys and values enter the array as weights; their trip through the host to DRAM is not "
        "counted");
  }
  if (std::holds_alternative<Attention>(layer) || std::holds_alternative<Norm>(layer)) {
    notes.emplace_back(
        "assumes that the activation pipeline can reduce along rows, which is unpublished");
  }
  return notes;
}

}  // namespace

ChipModel first_generation(const FirstGenerationChip& chip) {
  const double clock_hz = chip.clock_mhz * 1e6;
  const Target target = target_of(chip, clock_hz);
  const double side = real(chip.array_side);
  const Count unified_bytes = target.machine.buffers[kUnified].bytes;
  return {
      .impl = "systolic",
      .clock_hz = clock_hz,
      .roofs = {.compute = {{DType::int8, {2 * side * side * clock_hz}}},
                // The activation pipeline reads two rows and writes one in a cycle.
                .levels = {{"unified-buffer", {3 * side * clock_hz}, real(unified_bytes)},
                           {"dram", {chip.memory_bandwidth_gb_s * 1e9}, chip.memory_gib * kGiB},
                           {"host", {2 * chip.host_bandwidth_gb_s * 1e9}}},  // Both ways at once.
                .launch = {real(target.launch + 3 * chip.array_side) / clock_hz}},
      .targets = {{DType::int8, target}},
      .int8_modes = {{"uint8", target_of(chip, clock_hz, Element::uint8)},
                     {"w8a16", target_of(chip, clock_hz, Element::int16)},
                     {"w16a16", target_of(chip, clock_hz, Element::int16, Element::int16)}},
      .place = [unified_bytes](const JobPlan& plan,
                               const Request&) { return std::vector{place(plan, unified_bytes)}; },
      .notes = notes_on};
}

}  // namespace ridgebench::tpu
