// The part of the back end that every build has. All that needs CUDA is in the plug-in.
#include "backends/cuda/implementations.hpp"
#include "backends/cuda/plugins.hpp"
#include "backends/device_entry.hpp"

namespace ridgebench::cuda {
namespace {

class Absent final : public Backend {
 public:
  Absent(Device device, std::string reason)
      : Backend(std::move(device)), reason_(std::move(reason)) {}

  [[nodiscard]] std::optional<std::string> unavailable() const override { return reason_; }
  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const override {
    return implementations_of(layer);
  }
  [[nodiscard]] Answer prepare(const Request& /*request*/) const override {
    return Refusal{reason_};
  }

 private:
  std::string reason_;
};

std::unique_ptr<Backend> open(const Device& device) {
  if constexpr (sizeof(RIDGEBENCH_CUDA_LACK) > 1) {
    return std::make_unique<Absent>(device,
                                    "this build has no CUDA kernels: " RIDGEBENCH_CUDA_LACK);
  }
  const auto colon = device.name.find(':');
  const int ordinal = colon == std::string::npos ? 0 : std::stoi(device.name.substr(colon + 1));
  try {
    const void* plugin = load_plugin("libridgebench_gpu.so", "ridgebench_cuda_plugin");
    return static_cast<const Plugin*>(plugin)->open(device, ordinal);
  } catch (const std::runtime_error& error) {
    return std::make_unique<Absent>(device, error.what());
  }
}

}  // namespace

std::vector<DeviceEntry> devices() {
  return {{.device = {.name = "cuda",
                      .description = "This machine's NVIDIA GPU",
                      .chip = Chip::gpu,
                      .native_dtype = DType::f16,
                      .power_scope = PowerScope::board},
           .open = open,
           .numbered = true}};
}

}  // namespace ridgebench::cuda
