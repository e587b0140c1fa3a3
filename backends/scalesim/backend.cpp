#include "backends/scalesim/backend.hpp"

#include <algorithm>

#include "backends/scalesim/products.hpp"
#include "backends/scalesim/values.hpp"

namespace ridgebench::scalesim {
namespace {

/// A whole layer's cycles, and its traffic in words.
struct Tally {
  Count cycles = 0;
  double products = 0;
  double load = 0;
  double stream = 0;
  double input_reads = 0;
  double weight_reads = 0;
  double output_writes = 0;
  double dram = 0;
  double dram_bytes = 0;  ///< With each operand in its own format.
};

Tally tally_of(const ArrayChip& chip, const std::vector<ArrayGemm>& products,
               const Kernel& kernel) {
  const Operand& right = kernel.kv_cache.elements > 0 ? kernel.kv_cache : kernel.weights;
  // A tensor crosses from DRAM once if it fits its SRAM, and otherwise on every pass over it.
  const auto from_dram = [&](Count elements, Count passes, double sram_kib) {
    const bool fits =
        real(elements) * format_of(kernel.math).bytes_per_element() <= sram_kib * kKiB;
    return real(elements) * real(fits ? 1 : passes);
  };
  Tally tally;
  for (const ArrayGemm& each : products) {
    const Folding folding(chip.array, each.shape);
    const auto [m, n, k] = each.shape;
    const Shape& passes = folding.passes;
    const double runs = real(each.runs);
    tally.cycles = sum({tally.cycles, product({each.runs, folding.cycles()})});
    tally.products += runs;
    tally.load += runs * real(folding.folds()) * real(folding.load);
    tally.stream += runs * real(folding.folds()) * real(folding.stream);
    tally.input_reads += runs * real(m * k * passes.n);
    tally.weight_reads += runs * real(k * n * passes.m);
    tally.output_writes += runs * real(m * n * passes.k);
    const double inputs = from_dram(each.inputs, passes.n, chip.input_sram_kib);
    const double weights = from_dram(k * n, passes.m, chip.weight_sram_kib);
    const double outputs = from_dram(each.outputs, passes.k, chip.output_sram_kib);
    tally.dram += runs * (inputs + weights + outputs);
    tally.dram_bytes +=
        runs * (inputs * kernel.inputs.bytes_per_element() + weights * right.bytes_per_element() +
                outputs * kernel.outputs.bytes_per_element());
  }
  return tally;
}

const char* stationary(const Array& array) {
  return array.dataflow == Dataflow::is ? "inputs" : "weights";
}

std::map<std::string, double> details_of(const Array& array, const Tally& tally,
                                         const Activity& activity, double macs) {
  const double cycles = real(tally.cycles);
  // On a single cell nothing drains, so the cycle that is not counted is one of the stream's.
  const double stream = std::min(tally.stream, cycles - tally.load);
  return {
      {"elapsed_cycles", cycles + tally.products},
      {"matrix_cycles", stream},
      {concat("stall_cycles_", stationary(array)), tally.load},
      {"stall_cycles_latency", cycles - stream - tally.load},
      {"utilisation_array", tally.stream / std::max(cycles, tally.stream)},
      {"issued_macs", activity.macs},
      {"padding_waste", 1 - macs / activity.macs},
      {"sram_input_reads", tally.input_reads},
      {"sram_weight_reads", tally.weight_reads},
      {"sram_output_writes", tally.output_writes},
      {"bytes_buffers", activity.buffer_bytes},
      {"bytes_dram", activity.dram_bytes},
      {"buffer_accesses_per_mac",
       (tally.input_reads + tally.weight_reads + tally.output_writes) / macs},
      {"dram_accesses_per_mac", tally.dram / macs},
  };
}

Timeline timeline_of(const Array& array, const std::vector<ArrayGemm>& products, double clock_hz,
                     Count most_slices) {
  Timeline timeline;
  Count now = 0;
  for (const ArrayGemm& each : products) {
    const Folding folding(array, each.shape);
    const std::array<std::pair<std::string, Count>, 3> phases{
        {{concat("load ", stationary(array)), folding.load},
         {"stream", folding.stream},
         {"drain", folding.drain}}};
    for (Count run = 0; run < each.runs; ++run) {
      const Count end = now + folding.cycles();
      for (Count phase = 0; now < end; ++phase) {
        const auto& [name, whole] = phases[phase % std::ssize(phases)];
        const Count cycles = std::min(whole, end - now);
        if (cycles == 0) continue;
        if (std::ssize(timeline.slices) >= most_slices) {
          timeline.complete = false;
          return timeline;
        }
        timeline.slices.push_back(
            {"array", name, {real(now) / clock_hz}, {real(cycles) / clock_hz}});
        now += cycles;
      }
    }
  }
  return timeline;
}

std::vector<std::string> notes_on(const Layer& layer, double clock_hz) {
  std::vector<std::string> notes{concat("compute only: no launch, prefetch or memory stall; at ",
                                        clock_hz / 1e6, " MHz, the time follows from the cycles")};
  if (std::holds_alternative<Recurrent>(layer)) notes.emplace_back("the gates take no time");
  if (std::holds_alternative<Attention>(layer)) notes.emplace_back("the softmax takes no time");
  if (std::holds_alternative<Moe>(layer)) notes.emplace_back("routing and gating take no time");
  return notes;
}

}  // namespace

ArrayBackend::ArrayBackend(Device device, ArrayChip chip)
    : Backend(std::move(device)), chip_(std::move(chip)), clock_hz_(chip_.clock_mhz * 1e6) {}

std::vector<std::string> ArrayBackend::implementations(const Layer& /*layer*/) const {
  return {"systolic"};
}

std::optional<Roofs> ArrayBackend::roofs() const {
  Roofs roofs;
  for (const DType dtype : chip_.dtypes)
    roofs.compute[dtype] = {2 * real(chip_.array.rows * chip_.array.columns) * clock_hz_};
  // A word of the widest dtype a cycle for each row and each column that feeds or drains.
  const Count edges = (chip_.array.rows + 2 * chip_.array.columns) * element_size(DType::f32);
  const double kib = chip_.input_sram_kib + chip_.weight_sram_kib + chip_.output_sram_kib;
  roofs.levels = {{"sram", {real(edges) * clock_hz_}, kib * kKiB},
                  {"dram", {chip_.dram_bytes_per_cycle * clock_hz_}}};
  return roofs;
}

Answer ArrayBackend::prepare(const Request& request) const {
  const Problem& problem = request.problem;
  if (std::ranges::find(chip_.dtypes, problem.dtype()) == chip_.dtypes.end()) {
    return Refusal{
        concat(device().name, " has no ", problem.dtype(), "; its sums are 32 bits wide")};
  }
  const auto products = products_of(problem.layer());
  if (products.empty()) {
    return Refusal{concat("a plain systolic array runs only matrix products, and this ",
                          kind_of(problem.layer()), " layer has none")};
  }
  Tally tally;
  try {
    tally = tally_of(chip_, products, request.kernel);
  } catch (const InputError& limit) {
    return Refusal{limit.what()};
  }
  const double width = format_of(problem.dtype()).bytes_per_element();
  const Activity activity{
      .macs = tally.stream * real(chip_.array.rows * chip_.array.columns),
      .buffer_bytes = (tally.input_reads + tally.weight_reads) * width + 4 * tally.output_writes,
      .dram_bytes = tally.dram_bytes};
  Prediction prediction{
      .account = {concat("systolic:", name_of(chip_.array.dataflow)),
                  notes_on(problem.layer(), clock_hz_),
                  details_of(chip_.array, tally, activity, real(counts_of(problem.layer()).macs))},
      .time = {std::max(real(tally.cycles), tally.stream) / clock_hz_},
      .residence = {},
      .cycles = tally.cycles,
      .activity = activity,
      .compute =
          [array = chip_.array, problem, cycles = tally.cycles](std::span<const Count> indices) {
            const Computed computed = compute(array, problem);
            if (computed.cycles != cycles) {
              throw std::logic_error(
                  concat("the values took ", computed.cycles, " cycles, not ", cycles));
            }
            std::vector<double> values;
            for (const Count index : indices) values.push_back(computed.output[index]);
            return values;
          },
      .trace = [array = chip_.array, products, clock_hz = clock_hz_](
                   Count most) { return timeline_of(array, products, clock_hz, most); }};
  if (!has_arrays(problem.dtype())) prediction.compute = nullptr;
  return prediction;
}

}  // namespace ridgebench::scalesim
