#include "backends/device_spec.hpp"

#include <toml++/toml.h>

#include <algorithm>

namespace ridgebench {
namespace {

/// A value in the file, with the dotted key by which errors name it.
class TomlValue {
 public:
  TomlValue(const toml::node& node, std::string path) : node_(&node), path_(std::move(path)) {}

  [[nodiscard]] const toml::node& node() const { return *node_; }

  template <class T>
  [[nodiscard]] T as(const char* expected) const {
    const auto value = node_->value<T>();
    // toml++ converts between booleans and numbers.
    if (!value || node_->is_boolean() != std::is_same_v<T, bool>) refuse(expected);
    return *value;
  }
  [[nodiscard]] double number() const { return as<double>("a number"); }
  [[nodiscard]] std::string text() const { return as<std::string>("text"); }

  template <NamedEnum E>
  [[nodiscard]] E word() const {
    return parse_name<E>(path_, text());
  }

  [[nodiscard]] std::vector<TomlValue> items() const {
    if (!node_->is_array()) refuse("a list");
    std::vector<TomlValue> found;
    for (const toml::node& item : *node_->as_array())
      found.emplace_back(item, concat(path_, '[', found.size(), ']'));
    return found;
  }

  /// In the file's order. toml++ keeps them sorted by key.
  [[nodiscard]] std::vector<std::pair<std::string, TomlValue>> members() const {
    std::vector<std::pair<std::string, TomlValue>> found;
    for (const auto& [key, value] : table())
      found.emplace_back(key.str(), TomlValue(value, path_to(key.str())));
    std::ranges::stable_sort(
        found, {}, [](const auto& each) { return each.second.node().source().begin.line; });
    return found;
  }

  void allow_only(const std::vector<std::string>& keys, std::string_view hint = "") const {
    for (const auto& [key, value] : table()) {
      if (std::ranges::find(keys, key.str()) == keys.end()) {
        throw InputError(
            concat(unknown_name("key of [" + path_ + ']', key.str(), keys).what(), hint));
      }
    }
  }

  [[nodiscard]] std::optional<TomlValue> find(std::string_view key) const {
    const toml::node* value = table().get(key);
    return value == nullptr ? std::nullopt : std::optional(TomlValue(*value, path_to(key)));
  }

  [[nodiscard]] TomlValue operator[](std::string_view key) const {
    if (auto value = find(key)) return *value;
    throw InputError(concat("'", path_to(key), "' is missing"));
  }

  [[noreturn]] void refuse(const char* expected) const {
    const std::string shown = node_->is_table()   ? "a table"
                              : node_->is_array() ? "a list"
                                                  : concat(toml::node_view(node_));
    throw InputError(concat("'", path_, "' must be ", expected, ", not ", shown));
  }

 private:
  [[nodiscard]] const toml::table& table() const {
    if (!node_->is_table()) refuse("a table");
    return *node_->as_table();
  }
  [[nodiscard]] std::string path_to(std::string_view key) const {
    return path_.empty() ? std::string(key) : path_ + '.' + std::string(key);
  }

  const toml::node* node_;
  std::string path_;
};

ParameterSpec parameter_in(const std::string& key, const TomlValue& entry) {
  if (!entry.node().is_table()) return {key, entry.number()};
  entry.allow_only({"value", "basis", "source", "range"});
  ParameterSpec parameter{key, entry["value"].number()};
  if (const auto basis = entry.find("basis")) parameter.basis = basis->word<Basis>();
  if (const auto source = entry.find("source")) parameter.source = source->text();
  if (const auto range = entry.find("range")) {
    auto& bounds = parameter.range.emplace();
    for (const TomlValue& bound : range->items()) bounds.push_back(bound.number());
  }
  return parameter;
}

std::vector<ValidatedError> errors_in(const TomlValue& list) {
  std::vector<ValidatedError> errors;
  for (const TomlValue& row : list.items()) {
    row.allow_only({"dtype", "kind", "error", "rows", "source"});
    const auto source = row.find("source");
    errors.push_back({row["dtype"].word<DType>(), row["kind"].text(), row["error"].number(),
                      row["rows"].as<Count>("a whole number"), source ? source->text() : ""});
  }
  return errors;
}

std::vector<ProbeLayer> probes_in(const TomlValue& list) {
  std::vector<ProbeLayer> probes;
  for (const TomlValue& row : list.items()) {
    row.allow_only({"layer", "dtype", "cache", "time_us"});
    probes.push_back({row["layer"].text(), row["dtype"].word<DType>(), row["cache"].text(),
                      row["time_us"].number()});
  }
  return probes;
}

Calibration calibration_in(const TomlValue& table) {
  table.allow_only({"source", "fitted", "errors", "left_out", "probes", "checksum"},
                   " (a parameter belongs above that table)");
  try {
    Calibration calibration{.source = table["source"].text(), .checksum = table["checksum"].text()};
    if (const auto fitted = table.find("fitted")) {
      for (const auto& [key, value] : fitted->members()) calibration.fitted[key] = value.number();
    }
    calibration.errors = errors_in(table["errors"]);
    if (const auto list = table.find("left_out")) calibration.left_out = errors_in(*list);
    if (const auto list = table.find("probes")) calibration.probes = probes_in(*list);
    return calibration;
  } catch (const InputError& error) {
    throw InputError(concat(error.what(), "; delete [calibration], or run `calibrate` again"));
  }
}

/// Absent for a parameter.
std::optional<Setting> setting_in(const std::string& key, const TomlValue& value) {
  if (key == "year" || key == "list_order") return value.as<int>("a whole number");
  if (value.node().is_boolean()) return value.as<bool>("true or false");
  if (value.node().is_string()) return value.text();
  const toml::array* list = value.node().as_array();
  if (list == nullptr || (!list->empty() && !list->front().is_string())) return std::nullopt;
  std::vector<std::string> words;
  for (const TomlValue& item : value.items()) words.push_back(item.text());
  return words;
}

}  // namespace

DeviceSpec parse_device_file(std::string_view toml, std::string name) {
  toml::table root;
  try {
    root = toml::parse(toml);
  } catch (const toml::parse_error& error) {
    throw InputError(concat("line ", error.source().begin.line, ": ", error.description()));
  }
  DeviceSpec spec{std::move(name)};
  for (const auto& [key, value] : TomlValue(root, "").members()) {
    if (key == "name") {
      spec.name = value.text();
      if (spec.name.find_first_not_of(" \t\n") == std::string::npos) value.refuse("a name");
    } else if (key == "base") {
      spec.base = value.as<std::string>("the name of a built-in device");
    } else if (key == "family") {
      spec.family = value.text();
    } else if (key == "calibration") {
      spec.calibration = calibration_in(value);
    } else if (auto setting = setting_in(key, value)) {
      spec.settings.emplace(key, std::move(*setting));
    } else {
      spec.parameters.push_back(parameter_in(key, value));
    }
  }
  if (spec.base.has_value() == spec.family.has_value()) {
    throw InputError(
        "give either 'base', to vary a built-in device (base = \"tpu-v1\"), or 'family', to "
        "describe a whole chip (family = \"gpu\")");
  }
  return spec;
}

}  // namespace ridgebench
