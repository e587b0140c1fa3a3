// Stands in for the driver's NVML. The first GPU draws 250 W, and its counter moves every 10 ms;
// the second has no sensors.
#include <chrono>
#include <string_view>

namespace {
constexpr int kNotSupported = 3;
int first_board = 0;
}  // namespace

extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, void** board) {
  *board = std::string_view(bus_id) == "0000:01:00.0" ? &first_board : nullptr;
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void* board, unsigned long long* millijoules) {
  if (board != &first_board) return kNotSupported;
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  *millijoules = 2500 * (now / std::chrono::milliseconds(10));
  return 0;
}

int nvmlDeviceGetPowerUsage(void* board, unsigned* milliwatts) {
  *milliwatts = 250000;
  return board == &first_board ? 0 : kNotSupported;
}

int nvmlDeviceGetEnforcedPowerLimit(void* board, unsigned* milliwatts) {
  *milliwatts = 300000;
  return board == &first_board ? 0 : kNotSupported;
}
}
