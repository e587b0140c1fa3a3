#include "backends/ascend/davinci.hpp"

#include <cmath>

namespace ridgebench::ascend {
namespace {

using namespace emulation;

enum Unit : std::uint8_t { kMte2, kMte1, kCube, kVector, kMte3 };
enum Buffer : std::uint8_t { kL1, kL0A, kL0B, kL0C, kUnified };

constexpr Count kBlockBytes = 32;  // Buffers are addressed in these; a fractal is one of them deep.

class Core {
 public:
  explicit Core(const Device& device) : device_(device), clock_hz_(device["clock_mhz"] * 1e6) {}

  [[nodiscard]] Target target(DType dtype) const {
    const Count block = kBlockBytes / width_of(dtype);
    Target target;
    target.machine = {.units = {"mte2", "mte1", "cube", "vector", "mte3"},
                      .buffers = {buffer_of(device_, "L1", "l1_kib", kKiB),
                                  buffer_of(device_, "L0A", "l0a_kib", kKiB),
                                  buffer_of(device_, "L0B", "l0b_kib", kKiB),
                                  buffer_of(device_, "L0C", "l0c_kib", kKiB),
                                  buffer_of(device_, "Unified Buffer", "unified_buffer_kib", kKiB)},
                      .dispatch = device_.whole("scalar_cycles_per_instruction"),
                      .flag_ids = 4};
    target.numerics = {.storage = format_of(dtype), .array_depth = block};
    target.memory = {.port_in = device_["core_read_bytes_per_cycle"],
                     .port_out = device_["core_write_bytes_per_cycle"],
                     .cache_rate = device_["l2_bandwidth_gb_s"] * 1e9 / clock_hz_,
                     .cache_bytes = device_["l2_mib"] * kMiB,
                     .dram_rate = device_["memory_bandwidth_gb_s"] * 1e9 / clock_hz_,
                     .start = start()};
    if (dtype != DType::f32) target.matrix = cube(block);
    target.vector = {.cores = device_.whole("cores"),
                     .fetch = {kMte2, kUnified, 2, latency()},
                     .compute = {kVector, kUnified},
                     .scratch = kUnified,
                     .store = kMte3,
                     .padding = {block},
                     .bytes_per_tick = device_.whole("vector_bytes_per_cycle"),
                     .narrowest = 2,
                     .start = start(),
                     .passes = kComposedFunctions,
                     .multiplies = true};
    target.launch = ticks(device_["launch_us"] * 1e-6);
    return target;
  }

 private:
  [[nodiscard]] Ticks ticks(double seconds) const { return std::llround(seconds * clock_hz_); }
  [[nodiscard]] Ticks start() const { return ticks(device_["instruction_start_ns"] * 1e-9); }
  [[nodiscard]] Ticks latency() const { return ticks(device_["memory_latency_ns"] * 1e-9); }

  [[nodiscard]] MatrixPath cube(Count block) const {
    const Count side = device_.whole("cube_side");
    MatrixPath path;
    path.cores = device_.whole("cores");
    path.fetch_a = path.fetch_b = {kMte2, kL1, 2, latency()};
    path.padding_a = path.padding_b = {block};
    path.feed_a = Feed{{kMte1, kL0A}, device_["l0a_bytes_per_cycle"]};
    path.feed_b = Feed{{kMte1, kL0B}, device_["l0b_bytes_per_cycle"]};
    path.multiply = {kCube, kL0C};
    path.drain = {kVector, kUnified};
    path.store = kMte3;
    path.drain_lanes = device_["l0c_bytes_per_cycle"] / 4;
    path.start = start();
    path.granule = {side, block, side};
    path.macs_per_tick = real(side * block * side);
    path.row_tiles = {side, 4 * side, 8 * side, 16 * side, 32 * side};
    path.column_tiles = {side, 4 * side, 8 * side, 16 * side};
    path.depth_blocks = {4 * block, 16 * block, 64 * block};
    path.feed_bytes = {64 * side * kBlockBytes, 8 * side * kBlockBytes};
    path.keeps_weights = true;
    return path;
  }

  const Device& device_;
  double clock_hz_;
};

}  // namespace

ChipModel davinci(const Device& device) {
  ChipModel model;
  model.impl = "davinci";
  model.clock_hz = device["clock_mhz"] * 1e6;
  const double core_cycles = device["cores"] * model.clock_hz;
  for (const DType dtype : {DType::f32, DType::f16, DType::int8}) {
    const Target& target = model.targets[dtype] = Core(device).target(dtype);
    const double macs =
        target.matrix ? target.matrix->macs_per_tick : real(target.vector.bytes_per_tick) / 4;
    model.roofs.compute[dtype] = {2 * macs * core_cycles};
  }
  const double l2_bytes = device["l2_mib"] * kMiB;
  model.roofs.levels = {{"l2", {device["l2_bandwidth_gb_s"] * 1e9}, l2_bytes},
                        {"dram", {device["memory_bandwidth_gb_s"] * 1e9}}};
  model.roofs.launch = {device["launch_us"] * 1e-6};
  model.place = [levels = model.roofs.levels, l2_bytes](const Plan& plan, const Request& request) {
    const Problem& problem = request.problem;
    return behind_cache(
        plan, residence_in(levels, counts_of(problem.layer()), problem.dtype(), request.cache),
        l2_bytes);
  };
  return model;
}

}  // namespace ridgebench::ascend
