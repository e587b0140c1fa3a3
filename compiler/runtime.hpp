#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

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

/// Kernels of the library that a runtime joins into one.
enum class Fusion : std::uint8_t {
  residual,     ///< A product adds another tensor to its result, and applies what follows.
  norm,         ///< A norm takes in the elementwise layers before and after it.
  elementwise,  ///< A chain of elementwise layers, or of a pooling and those.
  siblings,     ///< Products that read the same input.
  copies,       ///< A concatenation, a slice or a change of layout is only a choice of addresses.
  gates,        ///< A product applies any elementwise layer, such as a gate or a rotary embedding.
};
constexpr auto names(Fusion /*tag*/) {
  return std::array{"residual", "norm", "elementwise", "siblings", "copies", "gates"};
}

/// What a runtime says of the chips of a family, or of one chip and those tuned like it.
struct RuntimeSection {
  std::map<std::string, double> costs{};  ///< The runtime's own; `RuntimeCosts` has the keys.
  std::map<std::string, double> set{};    ///< Parameters of the chip's library that it replaces.
  std::map<std::string, double> scale{};  ///< And those that it multiplies.
  std::optional<std::set<Fusion>> fusions{};  ///< In place of the runtime's.
  /// The MAPE of whole networks, as a fraction, by what it was measured on.
  std::map<std::string, double> errors{};
};

/// The software that runs a network. Each is a TOML file in `compiler/runtimes/`.
struct Runtime {
  std::string name;
  bool built_in = true;
  std::set<Pattern> patterns{};    ///< Each of these is one layer.
  std::set<Epilogue> epilogues{};  ///< Each of these is a part of the layer before it.
  std::set<Fusion> fusions{};
  bool splits_epilogues = false;  ///< All but a gemm's bias are kernels of their own.
  bool autocast = false;  ///< Norms and softmax run in f32, and products cast their operands.
  std::map<std::string, RuntimeSection> sections{};
  /// Those of a user's file, which apply after all of its base's.
  std::map<std::string, RuntimeSection> own_sections{};
  std::string text{};  ///< Its file and its base's, which tell one runtime from another.
};

inline constexpr std::string_view kDefaultRuntime = "library";

[[nodiscard]] const std::vector<Runtime>& built_in_runtimes();

/// Throws InputError, with a suggestion, for an unknown name.
[[nodiscard]] const Runtime& find_runtime(std::string_view name);

/// A user's file, which may have a built-in `base`. `name` stands where it gives none. Throws
/// InputError, naming the key.
[[nodiscard]] Runtime parse_runtime(std::string_view toml, std::string name);

}  // namespace ridgebench
