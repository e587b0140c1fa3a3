#include "backends/cuda/host/power_meter.hpp"

#include <dlfcn.h>

namespace ridgebench::cuda {
namespace {

/// Whether the function exists and succeeds.
template <class... Args>
bool call(void* library, const char* name, Args... args) {
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Args...)>(function)(args...) == 0;
}

/// Started once, and left running for the life of the process.
void* nvml() {
  static void* const library = [] {
    void* loaded = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    return call(loaded, "nvmlInit_v2") ? loaded : nullptr;
  }();
  return library;
}

}  // namespace

PowerMeter::PowerMeter(const std::string& bus_id) : library_(nvml()) {
  if (!call(library_, "nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &board_)) {
    library_ = nullptr;
  }
}

std::optional<double> PowerMeter::joules() const {
  unsigned long long millijoules = 0;
  if (!call(library_, "nvmlDeviceGetTotalEnergyConsumption", board_, &millijoules)) return {};
  return static_cast<double>(millijoules) / 1e3;
}

std::optional<double> PowerMeter::watts() const { return watts_from("nvmlDeviceGetPowerUsage"); }

std::optional<double> PowerMeter::limit_watts() const {
  return watts_from("nvmlDeviceGetEnforcedPowerLimit");
}

std::optional<double> PowerMeter::watts_from(const char* function) const {
  unsigned milliwatts = 0;
  if (!call(library_, function, board_, &milliwatts)) return {};
  return milliwatts > 0 ? std::optional(milliwatts / 1e3) : std::nullopt;
}

}  // namespace ridgebench::cuda
