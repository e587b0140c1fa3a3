#pragma once
#include "backends/device_entry.hpp"

namespace ridgebench {

/// Every built-in device, available here or not: real ones first.
[[nodiscard]] const std::vector<DeviceEntry>& device_entries();

/// Opens one of those, or a device of the class "abstract", which is not listed and serves as a
/// base for files. Throws InputError, with a suggestion, for an unknown name.
[[nodiscard]] std::unique_ptr<Backend> open_device(const std::string& name);

/// Opens the built-in device `base` under another name, with other values for some parameters.
[[nodiscard]] std::unique_ptr<Backend> open_device(const std::string& base, const std::string& name,
                                                   const std::map<std::string, double>& changes);

}  // namespace ridgebench
