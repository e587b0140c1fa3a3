#include <cmath>

#include "backends/cpu/host_launcher.hpp"
#include "backends/cpu/kernels.hpp"
#include "backends/cpu/onednn/layers.hpp"
#include "backends/cpu/probes.hpp"
#include "backends/cpu/simd.hpp"
#include "backends/cpu/topology.hpp"
#include "backends/device_entry.hpp"
#include "backends/memory_limits.hpp"

namespace ridgebench::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(Device device, std::shared_ptr<Powercap> meter)
      : Backend(std::move(device)), meter_(std::move(meter)) {}

  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const override {
    if (std::holds_alternative<Attention>(layer)) return {"openmp", "onednn"};
    return {is_grid(layer) || std::holds_alternative<Embedding>(layer) ? "openmp" : "onednn"};
  }

  [[nodiscard]] Answer prepare(const Request& asked) const override {
    Request request = asked;
    request.threads = team_size(asked.threads);
    if (request.impl.empty()) request.impl = implementations(request.problem.layer()).front();
    if (auto refusal = refuse_dtype(request)) return *refusal;
    Answer answer = std::visit(
        Overloaded{
            [&](const Stencil& stencil) { return prepare_stencil(stencil, request); },
            [&](const Elastic& layer) { return prepare_elastic(layer, request); },
            [&](const Embedding& embedding) { return prepare_embedding(embedding, request); },
            [&](const Attention& layer) {
              return request.impl == "onednn" ? prepare_with_onednn(layer, request)
                                              : prepare_attention(layer, request);
            },
            [](const AllReduce&) -> Answer { return Refusal{kOneChipIsMeasured}; },
            [&](const auto& layer) { return prepare_with_onednn(layer, request); },
        },
        request.problem.layer());
    if (auto* launcher = std::get_if<std::unique_ptr<Launcher>>(&answer)) {
      dynamic_cast<HostLauncher&>(**launcher).attach(meter_);
    }
    return answer;
  }

  [[nodiscard]] bool adds_residuals(const Kernel& kernel) const override {
    const auto* conv = std::get_if<Conv>(&kernel.layer);
    const bool product = conv != nullptr || std::holds_alternative<Gemm>(kernel.layer);
    return product && has_arrays(kernel.math) && !onednn_lacks(kernel.math);
  }

  [[nodiscard]] std::vector<Probe> probes(int threads) const override {
    return make_probes(topology().caches, team_size(threads));
  }

  [[nodiscard]] std::optional<int> threads(int requested) const override {
    return team_size(requested);
  }

  [[nodiscard]] std::map<std::string, std::string> context() const override {
    return {{"simd", std::string(simd_name())},    {"onednn", onednn_version()},
            {"onednn_isa", onednn_isa()},          {"governor", topology().governor},
            {"huge_pages", topology().huge_pages}, {"energy_meter", meter_->summary()}};
  }

 private:
  /// Our neural kernels take a narrow dtype only where the rest of a network can, and it has a
  /// roof.
  static std::optional<Refusal> refuse_dtype(const Request& request) {
    const Problem& problem = request.problem;
    const bool wide = element_size(problem.dtype()) >= element_size(DType::f32);
    if (is_grid(problem.layer()) || (wide && request.impl == "openmp")) return std::nullopt;
    return onednn_lacks(problem.dtype());
  }

  std::shared_ptr<Powercap> meter_;
};

std::unique_ptr<Backend> open_cpu(Device device) {
  auto meter = std::make_shared<Powercap>(powercap_root());
  device.power_scope = meter->scope();
  if (const auto watts = meter->tdp_w()) {
    device.parameters.push_back(
        {"tdp_w", *watts, Basis::reported, "RAPL's thermal specification, of all packages"});
  }
  return std::make_unique<CpuBackend>(std::move(device), std::move(meter));
}

}  // namespace

std::vector<DeviceEntry> devices() {
  const Topology& machine = topology();
  constexpr auto kSystem = "the operating system";
  Device device{.name = "cpu",
                .description = machine.model,
                .device_class = "host",
                .parameters = {{"cores", real(machine.default_threads), Basis::reported, kSystem}}};
  for (const auto& cache : machine.caches) {
    device.parameters.push_back({concat('l', cache.level, "_kib"),
                                 cache.capacity(machine.default_threads) / kKiB, Basis::reported,
                                 kSystem});
  }
  if (const double bytes = total_memory(); std::isfinite(bytes))
    device.parameters.push_back({"memory_gib", bytes / kGiB, Basis::reported, kSystem});
  return {{device, open_cpu}};
}

}  // namespace ridgebench::cpu
