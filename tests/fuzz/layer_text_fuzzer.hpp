#pragma once
#include <string_view>

namespace ridgebench {

/// Whether the text is a layer. If so, it must print as itself, and all that is derived from it
/// must succeed or throw InputError.
bool read_and_use(std::string_view text);

}  // namespace ridgebench
