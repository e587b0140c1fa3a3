#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/dtype.hpp"
#include "models/layer.hpp"

namespace ridgebench {

/// Where a time or an energy came from.
enum class Provenance : std::uint8_t { measured, emulated, modelled, published };
constexpr auto names(Provenance /*tag*/) {
  return std::array{"measured", "emulated", "modelled", "published"};
}

enum class Chip : std::uint8_t { cpu, gpu, tpu, npu };
constexpr auto names(Chip /*tag*/) { return std::array{"cpu", "gpu", "tpu", "npu"}; }

/// How far a device's figure can be trusted. `reported` is what this machine says of itself.
enum class Basis : std::uint8_t { published, derived, assumed, fitted, reported, user };
constexpr auto names(Basis /*tag*/) {
  return std::array{"published", "derived", "assumed", "fitted", "reported", "user"};
}

enum class PowerScope : std::uint8_t { chip, board, host };
constexpr auto names(PowerScope /*tag*/) { return std::array{"chip", "board", "host"}; }

struct Figure {
  std::string key;  ///< Ends in its unit: "memory_bandwidth_gb_s".
  double value = 0;
  Basis basis = Basis::assumed;
  std::string source;
  /// The least and the most that are plausible, for a figure that calibration may fit; else empty.
  std::vector<double> range{};
};

/// How far a device's predictions were from silicon, on layers that it was not fitted to.
struct ValidatedError {
  DType dtype = DType::f32;
  std::string kind;  ///< "gemm"
  double error = 0;  ///< Mean absolute, relative.
  Count rows = 0;
  std::string source;
};

/// One chip, as data. Its back end gives the figures their meaning.
struct Device {
  std::string name;
  std::string description;
  Provenance provenance = Provenance::measured;
  Chip chip = Chip::cpu;
  std::optional<int> year = std::nullopt;
  std::string device_class = "unknown";  ///< "datacenter", "edge", ...
  DType native_dtype = DType::f32;       ///< The default for neural layers.
  DType grid_dtype = DType::f32;         ///< The default for stencils.
  PowerScope power_scope = PowerScope::chip;
  std::vector<Figure> figures{};
  std::vector<ValidatedError> errors{};

  [[nodiscard]] DType default_dtype(const Layer& layer) const {
    return is_grid(layer) ? grid_dtype : native_dtype;
  }
  /// Absent where the device is unvalidated.
  [[nodiscard]] std::optional<double> error_for(DType dtype, std::string_view kind) const;
  [[nodiscard]] std::optional<double> find(std::string_view key) const;
  /// Throws std::logic_error if the device has no such figure.
  [[nodiscard]] double operator[](std::string_view key) const;
  /// A figure that counts something. Throws InputError unless it is a whole number.
  [[nodiscard]] Count whole(std::string_view key) const;
  /// A figure that is a share of something. Throws InputError if it is above 1.
  [[nodiscard]] double share(std::string_view key) const;
};

/// False for the figures of power and of the host, which a validation of times does not rest on.
[[nodiscard]] bool describes_speed(std::string_view key);

/// A copy of `base` with another name and some other figures; it keeps its errors only if its speed
/// is the same. Throws InputError, with the key, for a value that is not positive, or for a figure
/// that `base` lacks, unless it is one of the three in watts.
[[nodiscard]] Device derive(Device base, std::string name,
                            const std::map<std::string, double>& changes);

}  // namespace ridgebench
