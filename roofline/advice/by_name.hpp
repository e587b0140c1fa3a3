#pragma once
#include <string>
#include <utility>
#include <vector>

namespace ridgebench::advice {

/// Named values in an order that matters. In JSON it is an object.
template <class Value>
struct ByName : std::vector<std::pair<std::string, Value>> {};

}  // namespace ridgebench::advice
