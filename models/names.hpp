#pragma once
#include <cstddef>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "models/error.hpp"

namespace ridgebench {

/// An enum whose values have words: an overload of `names(E)` lists them in order.
template <class E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { names(value); };

template <NamedEnum E>
[[nodiscard]] constexpr std::string_view name_of(E value) {
  return names(value)[static_cast<std::size_t>(value)];
}

template <NamedEnum E>
[[nodiscard]] E parse_name(std::string_view what, std::string_view word) {
  const auto words = names(E{});
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (word == words[i]) return static_cast<E>(i);
  }
  throw unknown_name(what, word, std::vector<std::string>(words.begin(), words.end()));
}

template <NamedEnum E>
std::ostream& operator<<(std::ostream& out, E value) {
  return out << name_of(value);
}

}  // namespace ridgebench
