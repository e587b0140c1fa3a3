#include "python/bindings/runtimes.hpp"

#include "backends/registry.hpp"
#include "compiler/runtime.hpp"
#include "python/bindings/convert.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;

/// A section for no chip, or a parameter that none has, would be ignored without a word.
void check_against_chips(const Runtime& runtime) {
  std::set<std::string> names;
  std::set<std::string> keys;
  for (const DeviceEntry& entry : device_entries()) {
    names.insert(entry.device.lineage.begin(), entry.device.lineage.end());
    if (!entry.device.family) continue;
    for (const Parameter& parameter : entry.device.parameters) keys.insert(parameter.key);
  }
  names.emplace("systolic");  // No chip of that family is listed.
  for (const auto& [name, section] : runtime.own_sections) {
    if (!names.contains(name))
      throw unknown_name("family or built-in chip", name, std::vector(names.begin(), names.end()));
    for (const auto* numbers : {&section.set, &section.scale}) {
      for (const auto& [key, value] : *numbers) {
        if (!keys.contains(key))
          throw unknown_name("parameter in [on." + name + ']', key,
                             std::vector(keys.begin(), keys.end()));
      }
    }
  }
}

}  // namespace

void bind_runtimes(py::module_& module) {
  py::class_<Runtime>(module, "Runtime").def_readonly("name", &Runtime::name);
  module.def("find_runtime", [](std::string_view name) { return find_runtime(name); }, "name"_a);
  module.def(
      "parse_runtime",
      [](std::string_view text, std::string name) {
        Runtime runtime = parse_runtime(text, std::move(name));
        check_against_chips(runtime);
        return runtime;
      },
      "text"_a, "name"_a);
  module.def("runtime_names", [] {
    std::vector<std::string> names;
    names.reserve(built_in_runtimes().size());
    for (const Runtime& runtime : built_in_runtimes()) names.push_back(runtime.name);
    return names;
  });
}

}  // namespace ridgebench::bindings
