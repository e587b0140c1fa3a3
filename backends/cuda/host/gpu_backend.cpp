// The plug-in's entry: one GPU as a back end.
#include "backends/cuda/host/launcher.hpp"
#include "backends/cuda/host/microbenchmarks.hpp"
#include "backends/cuda/host/peers.hpp"
#include "backends/cuda/jobs/jobs.hpp"
#include "backends/cuda/plugins.hpp"

namespace ridgebench::cuda {
namespace {

bool is_peer(const std::string& impl) { return impl == impl::kCublas || impl == impl::kCudnn; }

/// The year of the architecture's first chip.
std::optional<int> year_of(int capability) {
  const std::map<int, int> years{{70, 2017}, {75, 2018}, {80, 2020},  {86, 2020},
                                 {89, 2022}, {90, 2022}, {100, 2024}, {120, 2025}};
  const auto found = years.find(capability);
  return found != years.end() ? std::optional(found->second) : std::nullopt;
}

Device described(Device device, const Gpu& gpu, const PowerMeter& meter) {
  constexpr auto kSource = "the CUDA runtime";
  device.description = gpu.name;
  device.year = year_of(gpu.capability);
  // Capabilities x.0 up to 10.0 are sold only for data centres; the others could be any class.
  if (gpu.capability % 10 == 0 && gpu.capability <= 100) device.device_class = "datacenter";
  device.parameters = {
      {"clock_mhz", gpu.clock_hz / 1e6, Basis::reported, kSource},
      {"sms", real(gpu.sms), Basis::reported, kSource},
      {"l2_mib", real(gpu.l2_bytes) / kMiB, Basis::reported, kSource},
      {"memory_gib", real(gpu.memory_bytes) / kGiB, Basis::reported, kSource},
      {"memory_bandwidth_gb_s", gpu.memory_bytes_per_s / 1e9, Basis::derived,
       "2 x the memory clock x the bus width"},
  };
  if (const auto watts = meter.limit_watts()) {
    device.parameters.push_back({"tdp_w", *watts, Basis::reported, "NVML's enforced power limit"});
  }
  return device;
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(Device device, const Gpu& gpu, const PowerMeter& meter)
      : Backend(described(std::move(device), gpu, meter)), gpu_(gpu), meter_(meter) {}

  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const override {
    return implementations_of(layer);
  }

  [[nodiscard]] bool opt_in(const std::string& name) const override {
    return name == impl::kHalfSums;
  }

  [[nodiscard]] Answer prepare(const Request& request) const override {
    try {
      require_memory(request);
      auto job = std::make_unique<Job>(gpu_, request);
      if (is_peer(request.impl)) {
        const Peer& peer = find_peer(request.impl);
        job->library_version = peer.version();
        peer.plan(*job);
      } else {
        std::visit([&](const auto& layer) { plan(*job, layer); }, request.problem.layer());
      }
      return make_launcher(std::move(job), meter_);
    } catch (const Unsupported& error) {
      return Refusal{error.what()};
    }
  }

  // WMMA cannot reach the tensor cores' peak from Hopper on, so cuBLAS helps to find the roof.
  [[nodiscard]] std::vector<Probe> probes(int /*threads*/) const override {
    std::vector<Probe> probes = roof_probes(gpu_);
    for (const DType dtype : {DType::f64, DType::f16, DType::bf16, DType::int8}) {
      const Count side = dtype == DType::f64 ? 2048 : gpu_.sms >= 100 ? 8192 : 4096;
      const Request request{{Gemm{side, side, side}, {dtype}}, {1}, impl::kCublas, 0, 0};
      probes.push_back({.kind = Probe::Kind::compute,
                        .roof = concat(dtype),
                        .kernel = impl::kCublas,
                        .work = 2 * real(side * side * side),
                        .prepare = [this, request] { return timer_for(request); },
                        .optional = true});
    }
    return probes;
  }

  [[nodiscard]] std::vector<Curve> curves() const override {
    std::vector<Curve> curves = link_curves(gpu_);
    std::ranges::move(kernel_curves(gpu_), std::back_inserter(curves));
    return curves;
  }

  [[nodiscard]] std::map<std::string, std::string> context() const override {
    std::map<std::string, std::string> context{
        {"compute_capability", capability_text(gpu_.capability)},
        {"cuda_driver", version_text(gpu_.driver_version)},
        {"cuda_runtime", version_text(gpu_.runtime_version)},
        {"energy_meter", meter_.joules() ? "NVML's counter, which --energy SECONDS reads"
                                         : "none: NVML has no energy counter for this board"},
        {"pci_bus_id", gpu_.bus_id},
    };
    for (const char* name : {impl::kCublas, impl::kCudnn}) {
      try {
        context[name] = find_peer(name).version();
      } catch (const Unsupported& error) {
        context[name] = error.what();
      }
    }
    return context;
  }

 private:
  void require_memory(const Request& request) const {
    std::size_t free = 0;
    std::size_t total = 0;
    try {
      gpu_.use();
      check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    } catch (const std::runtime_error& error) {
      throw Unsupported(
          concat("the GPU cannot be used any more by this process, as after a fault "
                 "in an earlier layer: ",
                 error.what()));
    }
    const Problem& problem = request.problem;
    const Counts counts = counts_of(problem.layer());
    const double copy =
        real(std::max(counts.weights, counts.table) * element_size(problem.dtype()));
    const double bytes =
        problem.footprint() + copy * real(std::max<Count>(request.cache.copies - 1, 0));
    if (bytes > static_cast<double>(free)) {
      throw Unsupported(concat("too large for the GPU's memory: it needs ", bytes_text(bytes),
                               ", and ", bytes_text(static_cast<double>(free)), " is free"));
    }
  }

  [[nodiscard]] Probe::Timer timer_for(const Request& request) const {
    Answer answer = prepare(request);
    if (const auto* refusal = std::get_if<Refusal>(&answer)) throw Unsupported(refusal->reason);
    const std::shared_ptr<Launcher> launcher =
        std::get<std::unique_ptr<Launcher>>(std::move(answer));
    return [launcher](Count launches) { return launcher->run(launches); };
  }

  Gpu gpu_;
  PowerMeter meter_;
};

std::unique_ptr<Backend> open(Device device, int ordinal) {
  const Gpu gpu = find_gpu(ordinal);
  return std::make_unique<GpuBackend>(std::move(device), gpu, PowerMeter(gpu.bus_id));
}

}  // namespace

const Peer& find_peer(const std::string& name) {
  try {
    const std::string file = "libridgebench_" + name + ".so";
    return *static_cast<const Peer*>(load_plugin(file, "ridgebench_cuda_peer"));
  } catch (const std::runtime_error& error) {
    throw Unsupported(concat(name, " is missing from this build or machine: ", error.what()));
  }
}

extern "C" const Plugin ridgebench_cuda_plugin{open};

}  // namespace ridgebench::cuda
