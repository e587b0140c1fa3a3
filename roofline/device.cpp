#include "roofline/device.hpp"

#include <algorithm>

namespace ridgebench {

std::optional<double> Device::find(std::string_view key) const {
  const auto found = std::ranges::find(parameters, key, &Parameter::key);
  return found == parameters.end() ? std::nullopt : std::optional(found->value);
}

std::optional<double> Device::error_for(DType dtype, std::string_view kind) const {
  for (const ValidatedError& known : errors) {
    if (known.dtype == dtype && known.kind == kind) return known.error;
  }
  return std::nullopt;
}

double Device::operator[](std::string_view key) const {
  if (const auto value = find(key)) return *value;
  throw std::logic_error(concat(name, " has no parameter '", key, "'"));
}

}  // namespace ridgebench
