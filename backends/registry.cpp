#include "backends/registry.hpp"

#include <algorithm>
#include <tuple>

#include "backend_folders.hpp"
#include "backends/chip_files.hpp"

namespace ridgebench {
namespace {

bool is_numbered_form(std::string_view name, const DeviceEntry& entry) {
  const std::string prefix = entry.device.name + ':';
  if (!entry.numbered || !name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return !name.empty() && name.size() < 4 &&
         name.find_first_not_of("0123456789") == std::string_view::npos;
}

DeviceEntry built_in_entry(const DeviceSpec& chip) {
  try {
    return resolve(chip).entry;
  } catch (const InputError& error) {
    throw InputError(concat("backends/chips/", chip.name, ".toml: ", error.what()));
  }
}

DeviceEntry find_entry(const std::string& name) {
  for (const DeviceSpec& chip : built_in_chips()) {
    if (name == chip.name) return built_in_entry(chip);
  }
  std::vector<std::string> known;
  for (const DeviceEntry& entry : device_entries()) {
    if (name == entry.device.name || is_numbered_form(name, entry)) return entry;
    known.push_back(entry.device.name);
  }
  throw unknown_name("device", name, known);
}

}  // namespace

const std::vector<DeviceEntry>& device_entries() {
  static const auto entries = [] {
    std::vector<DeviceEntry> all;
    for (const auto list : kRealDeviceLists) std::ranges::move(list(), std::back_inserter(all));
    for (const DeviceSpec& chip : built_in_chips()) {
      DeviceEntry entry = built_in_entry(chip);
      if (entry.device.device_class != "abstract") all.push_back(std::move(entry));
    }
    std::ranges::stable_sort(all, {}, [](const DeviceEntry& entry) {
      return std::tuple(entry.device.provenance, entry.device.chip);
    });
    return all;
  }();
  return entries;
}

std::unique_ptr<Backend> open_device(const std::string& name) {
  DeviceEntry entry = find_entry(name);
  entry.device.name = name;
  return entry.open(std::move(entry.device));
}

std::unique_ptr<Backend> open_device(const std::string& base, const std::string& name,
                                     const std::map<std::string, double>& changes) {
  DeviceSpec spec{.name = name, .base = base};
  for (const auto& [key, value] : changes) spec.parameters.push_back({key, value});
  DeviceEntry entry = resolve(spec).entry;
  return entry.open(std::move(entry.device));
}

}  // namespace ridgebench
