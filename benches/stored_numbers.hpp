#pragma once
#include <iomanip>
#include <sstream>
#include <vector>

#include "backends/cache_entry.hpp"
#include "models/error.hpp"

namespace ridgebench {

/// Empty if the entry has none.
[[nodiscard]] inline std::vector<double> load_numbers(const CacheEntry& entry) {
  std::istringstream text(entry.load().value_or(""));
  text.imbue(std::locale::classic());
  std::vector<double> numbers;
  for (double number = 0; text >> number;) numbers.push_back(number);
  return numbers;
}

/// The numbers must be finite.
inline void store_numbers(const CacheEntry& entry, const std::vector<double>& numbers) {
  std::string text;
  for (const double number : numbers) text += concat(std::setprecision(17), number, ' ');
  entry.store(text);
}

}  // namespace ridgebench
