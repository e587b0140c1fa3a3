#pragma once
#include <regex>
#include <string>

#include "models/error.hpp"

namespace ridgebench::standalone {

/// `--benchmark_filter` as Google Benchmark reads it, but matched without backtracking, which can
/// take hours.
class Filter {
 public:
  explicit Filter(const std::string& pattern) : negated_(pattern.starts_with('-')) {
    try {
      // __polynomial is libstdc++'s name for its breadth-first matcher.
      regex_.assign(pattern.empty() || pattern == "all" ? "." : pattern.substr(negated_ ? 1 : 0),
                    std::regex::extended | std::regex::nosubs | std::regex_constants::__polynomial);
    } catch (const std::regex_error& error) {
      throw InputError(
          concat("the filter '", pattern, "' is no POSIX regular expression: ", error.what()));
    }
  }

  [[nodiscard]] bool matches(const std::string& name) const {
    return std::regex_search(name, regex_) != negated_;
  }

 private:
  bool negated_;
  std::regex regex_;
};

}  // namespace ridgebench::standalone
