#include "backends/chip_files.hpp"
#include "python/bindings/convert.hpp"

namespace ridgebench {

void each_field(Is<ParameterSpec> auto& value, auto visit) {
  RIDGEBENCH_FIELD(key);
  RIDGEBENCH_FIELD(value);
  RIDGEBENCH_FIELD(basis);
  RIDGEBENCH_FIELD(source);
  RIDGEBENCH_FIELD(range);
}

void each_field(Is<ProbeLayer> auto& value, auto visit) {
  RIDGEBENCH_FIELD(layer);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(cache);
  RIDGEBENCH_FIELD(time_us);
}

void each_field(Is<Calibration> auto& value, auto visit) {
  RIDGEBENCH_FIELD(source);
  RIDGEBENCH_FIELD(fitted);
  RIDGEBENCH_FIELD(errors);
  RIDGEBENCH_FIELD(left_out);
  RIDGEBENCH_FIELD(probes);
  RIDGEBENCH_FIELD(checksum);
}

void each_field(Is<DeviceSpec> auto& value, auto visit) {
  RIDGEBENCH_FIELD(name);
  RIDGEBENCH_FIELD(base);
  RIDGEBENCH_FIELD(family);
  RIDGEBENCH_FIELD(settings);
  RIDGEBENCH_FIELD(parameters);
  RIDGEBENCH_FIELD(calibration);
}

void each_field(Is<ParameterRule> auto& value, auto visit) {
  RIDGEBENCH_FIELD(key);
  RIDGEBENCH_FIELD(meaning);
  RIDGEBENCH_FIELD(kind);
  RIDGEBENCH_FIELD(range);
}

void bindings::bind_device_files(py::module_& module) {
  module.def("parse_device_file", [](std::string_view toml, std::string name) {
    return to_python(parse_device_file(toml, std::move(name)));
  });
  module.def("built_in_chip", [](const std::string& name) -> py::object {
    const auto found = std::ranges::find(built_in_chips(), name, &DeviceSpec::name);
    if (found == built_in_chips().end()) return py::none();
    return to_python(*found);
  });
  module.def("resolve_device_spec", [](const py::dict& spec, const py::object& chips) {
    const auto own = from_python<DeviceSpec>(spec, "device");
    const ResolvedChip chip =
        chips.is_none() ? resolve(own)
                        : resolve(own, from_python<std::vector<DeviceSpec>>(chips, "chips"));
    const Device& device = chip.entry.device;
    return py::dict(py::arg("family") = device.family, py::arg("settings") = chip.settings,
                    py::arg("parameters") = to_python(device.parameters),
                    py::arg("rules") = to_python(chip.rules),
                    py::arg("family_errors") = to_python(device.family_errors));
  });
  module.def("open_device_spec", [](const py::dict& spec) {
    DeviceEntry entry = resolve(from_python<DeviceSpec>(spec, "device")).entry;
    return std::shared_ptr<Backend>(entry.open(std::move(entry.device)));
  });
}

}  // namespace ridgebench
