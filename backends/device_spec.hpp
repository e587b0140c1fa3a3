#pragma once
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "roofline/device.hpp"

// What a device file says, before it is checked against its family. docs/devices.md has the form.
namespace ridgebench {

/// A parameter as a file gives it. Its family, or its base, supplies what is left out.
struct ParameterSpec {
  std::string key;
  double value = 0;
  Basis basis = Basis::user;
  std::optional<std::string> source = std::nullopt;
  std::optional<std::vector<double>> range = std::nullopt;
};

/// A key that is no parameter: a description, or a choice of design such as the dtypes.
using Setting = std::variant<bool, int, std::string, std::vector<std::string>>;

/// What fitting the device to timings found.
struct Calibration {
  std::string source;
  std::map<std::string, double> fitted{};
  std::vector<ValidatedError> errors{};  ///< One with an empty source takes the calibration's.
  /// Covers the errors and all that describes the chip's speed. The Python package checks it when
  /// it reads a user's file, and a test checks those of the built-in files.
  std::string checksum{};
};

/// A whole chip of a `family`, or changes to the built-in device `base`.
struct DeviceSpec {
  std::string name;
  std::optional<std::string> base = std::nullopt;
  std::optional<std::string> family = std::nullopt;
  std::map<std::string, Setting> settings{};
  std::vector<ParameterSpec> parameters{};  ///< In the file's order.
  std::optional<Calibration> calibration = std::nullopt;
};

/// Parses a built-in or a user's file. `name` stands where the file gives none. Throws InputError,
/// naming the key, for a value of the wrong type.
[[nodiscard]] DeviceSpec parse_device_file(std::string_view toml, std::string name);

/// False for the keys of power, of the host and of descriptions, which do not change a layer's
/// time.
[[nodiscard]] bool describes_speed(std::string_view key);

}  // namespace ridgebench
