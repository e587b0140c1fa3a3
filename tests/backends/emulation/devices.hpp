#pragma once
#include "backends/registry.hpp"
#include "benches/runner.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench::testing {

using Changes = std::map<std::string, double>;

inline std::vector<std::string> emulated_devices() {
  std::vector<std::string> names;
  for (const DeviceEntry& entry : device_entries()) {
    if (entry.device.provenance == Provenance::emulated && entry.device.device_class != "abstract")
      names.push_back(entry.device.name);
  }
  return names;
}

inline Record run(const std::string& base, std::string_view layer, const Changes& changes = {},
                  const RunOptions& options = {}) {
  return Runner(open_device(base, "test", changes), options)
      .run(single_layer(parse_layer(layer)), 0)
      .at(0);
}

inline double peak(const std::string& name, DType dtype) {
  return open_device(name)->roofs().value().compute.at(dtype).value;
}

}  // namespace ridgebench::testing
