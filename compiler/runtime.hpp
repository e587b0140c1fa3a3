#pragma once
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "models/names.hpp"

namespace ridgebench {

/// A function that a file may spell out in several operators.
enum class Pattern : std::uint8_t { norm, gelu, silu, rotary, attention };
constexpr auto names(Pattern /*tag*/) {
  return std::array{"norm", "gelu", "silu", "rotary", "attention"};
}

/// Work that a kernel can do on its result, before it stores it.
enum class Epilogue : std::uint8_t { bias, scale, batch_norm, activation };
constexpr auto names(Epilogue /*tag*/) {
  return std::array{"bias", "scale", "batch_norm", "activation"};
}

/// The software that runs a network. Each is a TOML file in `compiler/runtimes/`.
struct Runtime {
  std::string name;
  std::set<Pattern> patterns{};    ///< Each of these runs as one kernel.
  std::set<Epilogue> epilogues{};  ///< Each of these runs inside the kernel before it.
};

inline constexpr std::string_view kDefaultRuntime = "library";

/// Throws InputError, with a suggestion, for an unknown name.
[[nodiscard]] const Runtime& find_runtime(std::string_view name);

}  // namespace ridgebench
