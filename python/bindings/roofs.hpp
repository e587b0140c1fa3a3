#pragma once
#include <cmath>

#include "python/bindings/convert.hpp"
#include "roofline/roofs.hpp"

namespace ridgebench::bindings {

inline py::dict roofs_dict(const Roofs& roofs) {
  using namespace py::literals;
  py::dict compute;
  py::dict bandwidth;
  py::dict capacity;
  for (const auto& [dtype, peak] : roofs.compute) compute[to_python(dtype)] = peak.value;
  for (const MemoryLevel& level : roofs.levels) {
    bandwidth[level.name.c_str()] = level.bandwidth.value;
    if (std::isfinite(level.capacity_bytes)) capacity[level.name.c_str()] = level.capacity_bytes;
  }
  return py::dict("compute"_a = compute, "bandwidth"_a = bandwidth, "capacity"_a = capacity,
                  "launch_s"_a = roofs.launch.value);
}

inline py::object roofs_or_none(const std::optional<Roofs>& roofs) {
  return roofs ? py::object(roofs_dict(*roofs)) : py::none();
}

}  // namespace ridgebench::bindings
