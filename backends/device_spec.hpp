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

/// A layer of a table of timings, and the time that the device predicted when it was calibrated.
struct ProbeLayer {
  std::string layer;
  DType dtype = DType::f32;
  std::string cache;
  double time_us = 0;
};

/// What fitting the device to timings found. The Python package drops the errors that no longer
/// hold when it opens a user's file, and a test checks those of the built-in files.
struct Calibration {
  std::string source;
  std::map<std::string, double> fitted{};
  std::vector<ValidatedError> errors{};  ///< One with an empty source takes the calibration's.
  /// Of a built-in chip: the errors with its relatives' parameters in place of its fitted ones.
  std::vector<ValidatedError> left_out{};
  std::vector<ProbeLayer> probes{};  ///< An error holds while those of its dtype and kind do.
  std::string checksum{};            ///< Covers the errors and the probes.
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

}  // namespace ridgebench
