#include "models/error.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <iomanip>
#include <numeric>
#include <vector>

namespace ridgebench {
namespace {

/// Edits (insert, delete, replace, swap neighbours) between two words, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) {
    return std::tolower(x) == std::tolower(y);
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto above = row;
  auto two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = above[j - 1] + (same(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, replace});
      if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

const std::string* nearest(std::string_view word, std::span<const std::string> known) {
  const std::string* best = nullptr;
  std::size_t least = word.size() + 1;
  for (const auto& candidate : known) {
    const bool prefix = word.starts_with(candidate) || candidate.starts_with(word);
    const std::size_t distance = edit_distance(word, candidate);
    const bool near = distance <= (word.size() + 1) / 3 || (prefix && word.size() > 1);
    if (near && (best == nullptr || distance < least)) {
      best = &candidate;
      least = distance;
    }
  }
  return best;
}

}  // namespace

std::string join(std::span<const std::string> words, std::string_view separator) {
  std::string text;
  for (const auto& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

InputError unknown_name(std::string_view what, std::string_view word,
                        std::span<const std::string> known) {
  const std::string* near = nearest(word, known);
  const std::string hint = near != nullptr ? concat(" Did you mean '", *near, "'?") : "";
  return InputError{
      concat("unknown ", what, " '", word, "'.", hint, " Known: ", join(known, ", "))};
}

std::string bytes_text(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return concat(std::setprecision(3), bytes, ' ', kUnits[unit]);
}

}  // namespace ridgebench
