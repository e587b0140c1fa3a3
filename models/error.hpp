#pragma once
#include <cstdint>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ridgebench {

/// Something the user gave is wrong. The message names the value and the rule it breaks.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

template <class Part>
concept TextOrCount = std::is_convertible_v<const Part&, std::string_view> ||
                      std::is_same_v<Part, char> || std::is_same_v<Part, std::int64_t>;

/// Streams its arguments into one string, whatever the locale (g++ 12 has no <format>).
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  if constexpr ((TextOrCount<Parts> && ...)) {  // Layers' names are made so, and a stream is slow.
    std::string text;
    const auto append = [&text]<class Part>(const Part& part) {
      if constexpr (std::is_same_v<Part, std::int64_t>) {
        text += std::to_string(part);
      } else {
        text += part;
      }
    };
    (append(parts), ...);
    return text;
  } else {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    (text << ... << parts);
    return text.str();
  }
}

[[nodiscard]] std::string join(std::span<const std::string> words, std::string_view separator);

/// "unknown <what> '<word>'", then the nearest of `known` if one is near, then all of them.
[[nodiscard]] InputError unknown_name(std::string_view what, std::string_view word,
                                      std::span<const std::string> known);

/// A size for people: "1.5 GiB".
[[nodiscard]] std::string bytes_text(double bytes);

}  // namespace ridgebench
