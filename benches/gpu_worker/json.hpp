#pragma once
#include <cmath>
#include <iomanip>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "benches/fields.hpp"

namespace ridgebench {

/// Text that is JSON already.
struct Json {
  std::string text;
};

using JsonObject = std::map<std::string, Json>;

[[nodiscard]] inline std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
    quoted += plain ? std::string(1, c)
                    : concat("\\u", std::hex, std::setw(4), std::setfill('0'), int{c});
  }
  return quoted + '"';
}

/// On one line. A number that is not finite becomes null.
template <class T>
[[nodiscard]] Json to_json(const T& value) {
  std::vector<std::string> parts;
  if constexpr (std::is_same_v<T, Json>) {
    return value;
  } else if constexpr (NamedEnum<T>) {
    return {json_string(name_of(value))};
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return {json_string(value)};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {std::isfinite(value) ? concat(std::boolalpha, std::setprecision(17), value) : "null"};
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_json(*value) : Json{"null"};
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [key, member] : value)
      parts.push_back(to_json(key).text + ':' + to_json(member).text);
    return {'{' + join(parts, ",") + '}'};
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& element : value) parts.push_back(to_json(element).text);
    return {'[' + join(parts, ",") + ']'};
  } else {
    JsonObject object;
    each_field(value,
               [&](const char* name, const auto& member) { object[name] = to_json(member); });
    return to_json(object);
  }
}

}  // namespace ridgebench
