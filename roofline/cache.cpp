#include "roofline/cache.hpp"

#include <charconv>

namespace ridgebench {

Cache parse_cache(std::string_view text) {
  constexpr Count kMostCopies = 4096;
  if (text == "cold") return {0};
  if (text == "warm") return {1};
  Cache cache;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), cache.copies);
  if (end != text.data() + text.size() || cache.copies < 1 || cache.copies > kMostCopies) {
    throw InputError(concat("the cache is cold, warm, or a number of copies from 1 to ",
                            kMostCopies, ", not '", text, "'"));
  }
  return cache;
}

std::string to_text(Cache cache) {
  if (cache.cold()) return "cold";
  return cache.copies == 1 ? "warm" : std::to_string(cache.copies);
}

}  // namespace ridgebench
