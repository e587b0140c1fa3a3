// ridgebench-gpu-worker DEVICE: the half of scripts/gpu-check that touches the GPU, on a host where
// the Python package cannot be built. It answers each line of standard input with a line of JSON. A
// kernel's fault spoils a whole process, so the script keeps the results, and starts another.
#include <iostream>
#include <map>
#include <sstream>

#include "backends/device_entry.hpp"
#include "benches/gpu_worker/json.hpp"
#include "benches/runner.hpp"
#include "models/catalog.hpp"

namespace ridgebench {
namespace cuda {
std::vector<DeviceEntry> devices();
}

namespace {

using Gpu = std::shared_ptr<const Backend>;

Json describe(const Backend& gpu) {
  std::vector<std::string> awkward;
  for (const Layer& layer : awkward_layers()) awkward.push_back(to_text(layer));
  return to_json(JsonObject{{"device", to_json(gpu.device())},
                            {"reason", to_json(gpu.unavailable())},
                            {"context", to_json(gpu.context())},
                            {"awkward", to_json(awkward)}});
}

Json ceilings(const Backend& gpu) {
  const auto [roofs, readings, noise_probe, warnings] = find_ceilings(gpu, 0, true);
  JsonObject compute;
  JsonObject bandwidth;
  JsonObject capacity;
  for (const auto& [dtype, peak] : roofs.compute) compute[concat(dtype)] = to_json(peak.value);
  for (const MemoryLevel& level : roofs.levels) {
    bandwidth[level.name] = to_json(level.bandwidth.value);
    if (std::isfinite(level.capacity_bytes)) capacity[level.name] = to_json(level.capacity_bytes);
  }
  return to_json(JsonObject{{"compute", to_json(compute)},
                            {"bandwidth", to_json(bandwidth)},
                            {"capacity", to_json(capacity)},
                            {"launch_s", to_json(roofs.launch.value)},
                            {"readings", to_json(readings)},
                            {"warnings", to_json(warnings)}});
}

/// The catalog network's layers at that batch.
Json layers(const std::string& name, Count batch) {
  std::vector<JsonObject> rows;
  const Graph network = find_graphs(name, batch).at(0);
  rows.reserve(network.nodes.size());
  for (const Node& node : network.nodes) {
    if (node.layer)
      rows.push_back({{"name", to_json(node.name)}, {"layer", to_json(to_text(*node.layer))}});
  }
  return to_json(rows);
}

/// By their options. Each meters the idle watts once, which takes as long as metering a layer.
using Runners = std::map<std::string, Runner>;

Json answer(const Gpu& gpu, Runners& runners, const std::string& request) {
  std::istringstream words(request);
  const auto next = [&] {
    std::string word;
    if (!(words >> word)) throw InputError(concat("the request '", request, "' ends too early"));
    return word;
  };
  const std::string verb = next();
  if (verb == "describe") return describe(*gpu);
  if (verb == "ceilings") return ceilings(*gpu);
  if (verb == "curves") return to_json(characterise(*gpu));
  if (verb == "layers") {  // NETWORK BATCH
    const std::string name = next();
    return layers(name, std::stoll(next()));
  }
  if (verb != "verify" && verb != "run") throw InputError(concat("unknown request '", verb, "'"));
  const Layer layer = parse_layer(next());  // LAYER DTYPE, and to run: IMPL CACHE ENERGY_SECONDS
  const auto dtype = parse_name<DType>("dtype", next());
  if (verb == "verify") return to_json(verify(*gpu, layer, dtype));

  RunOptions options{.dtype = dtype, .impl = next()};
  options.cache = parse_cache(next());
  options.energy_window = {std::stod(next())};
  Workload workload;
  workload.nodes.emplace_back().layer = layer;
  const std::string key = concat(dtype, ' ', options.impl, ' ', to_text(options.cache), ' ',
                                 options.energy_window.value);
  return to_json(runners.try_emplace(key, gpu, options).first->second.run(workload, 0));
}

void serve(const std::string& name) {
  DeviceEntry entry = cuda::devices().front();
  entry.device.name = name;
  const Gpu gpu = entry.open(entry.device);
  Runners runners;
  for (std::string request; std::getline(std::cin, request);) {
    JsonObject reply;
    try {
      reply["answer"] = answer(gpu, runners, request);
    } catch (const std::exception& error) {
      reply["error"] = to_json(error.what());
    }
    std::cout << to_json(reply).text << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace ridgebench

int main(int argc, char** argv) {
  try {
    ridgebench::serve(argc > 1 ? argv[1] : "cuda");
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
