#include "roofline/device.hpp"

#include <algorithm>
#include <cmath>

namespace ridgebench {
namespace {

constexpr std::array<std::string_view, 3> kWatts{"tdp_w", "idle_w", "busy_w"};

bool is_watts(std::string_view key) { return std::ranges::find(kWatts, key) != kWatts.end(); }

std::vector<std::string> keys_for(const Device& device) {
  std::vector<std::string> keys(device.figures.size());
  std::ranges::transform(device.figures, keys.begin(), &Figure::key);
  for (const std::string_view key : kWatts) {
    if (!device.find(key)) keys.emplace_back(key);
  }
  return keys;
}

}  // namespace

std::optional<double> Device::find(std::string_view key) const {
  const auto found = std::ranges::find(figures, key, &Figure::key);
  return found == figures.end() ? std::nullopt : std::optional(found->value);
}

std::optional<double> Device::error_for(DType dtype, std::string_view kind) const {
  for (const ValidatedError& known : errors) {
    if (known.dtype == dtype && known.kind == kind) return known.error;
  }
  return std::nullopt;
}

double Device::operator[](std::string_view key) const {
  if (const auto value = find(key)) return *value;
  throw std::logic_error(concat(name, " has no figure '", key, "'"));
}

Count Device::whole(std::string_view key) const {
  const double value = (*this)[key];
  if (value != std::floor(value)) {
    throw InputError(concat("'", key, "' must be a whole number, not ", value));
  }
  return static_cast<Count>(value);
}

double Device::share(std::string_view key) const {
  const double value = (*this)[key];
  if (value > 1) throw InputError(concat("'", key, "' must be at most 1, not ", value));
  return value;
}

bool describes_speed(std::string_view key) {
  return !is_watts(key) && !key.starts_with("host_") && key != "process_nm" &&
         key != "dram_pj_per_byte";
}

Device derive(Device base, std::string name, const std::map<std::string, double>& changes) {
  // Wide enough for any chip in its key's unit, and narrow enough that products stay in 64 bits.
  constexpr double kLeast = 1e-6;
  constexpr double kMost = 1e6;
  if (base.provenance == Provenance::measured) {
    throw InputError(
        concat("'", base.name, "' is real hardware: no device can be derived from it"));
  }
  for (const auto& [key, value] : changes) {
    const auto figure = std::ranges::find(base.figures, key, &Figure::key);
    const bool added = figure == base.figures.end();
    if (added && !is_watts(key)) throw unknown_name("key", key, keys_for(base));
    if (!added && value == figure->value) continue;
    if (std::isnan(value) || value < kLeast || value > kMost) {
      throw InputError(
          concat("'", key, "' must be positive, from ", kLeast, " to ", kMost, ", not ", value));
    }
    if (added) {
      base.figures.push_back({key, value, Basis::user, concat(base.name, " has none")});
    } else {
      *figure = {key, value, Basis::user, concat(base.name, " has ", figure->value), figure->range};
    }
    if (describes_speed(key)) base.errors.clear();
  }
  base.description = concat("Derived from ", base.name, ": ", base.description);
  base.name = std::move(name);
  return base;
}

}  // namespace ridgebench
