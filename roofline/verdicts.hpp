#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "roofline/totals.hpp"

namespace ridgebench {

/// Layers are grouped by kind, whatever network they are in.
enum class Family : std::uint8_t { cnn, fc, rnn, stencil };
constexpr auto names(Family /*tag*/) { return std::array{"cnn", "fc", "rnn", "stencil"}; }

/// Absent for attention and for the layers between the matrix products.
[[nodiscard]] std::optional<Family> family_of(std::string_view kind);

enum class Metric : std::uint8_t { speed, peak_fraction, perf_per_watt };
constexpr auto names(Metric /*tag*/) {
  return std::array{"speed", "peak_fraction", "perf_per_watt"};
}

enum class Outcome : std::uint8_t { holds, fails, tie, untested };
constexpr auto names(Outcome /*tag*/) { return std::array{"holds", "fails", "tie", "untested"}; }

/// One device's place in a ranking.
struct Standing {
  std::string device;
  std::string dtype;
  Count chips = 1;
  Provenance provenance = Provenance::measured;
  std::optional<double> value = std::nullopt;  ///< Ops/s, a share, or ops/J; absent if unranked.
  std::optional<double> margin = std::nullopt;
  bool validated = false;  ///< False if any part of the margin is the default one.
  std::optional<std::string> unranked = std::nullopt;  ///< Why it has no value.
  /// For perf/W: its ops per joule on each basis that it has.
  std::map<std::string, double> by_basis{};
  /// For perf/W, if only its watts are missing: those at which it would equal the best.
  std::optional<double> break_even_w = std::nullopt;
};

struct Ranking {
  Metric metric = Metric::speed;
  std::vector<Standing> standings{};   ///< Best first, the unranked last.
  std::vector<std::string> winners{};  ///< The first standings. Empty unless two are ranked.
  bool provisional = false;            ///< It rests on an unvalidated prediction.
  std::optional<PowerBasis> power_basis = std::nullopt;
  std::optional<Outcome> outcome = std::nullopt;  ///< Whether the family's claim holds.
};

struct Verdict {
  Family family = Family::cnn;
  Count layers = 0;
  std::optional<std::string> claim = std::nullopt;  ///< "TPUs suit CNNs"
  std::vector<Ranking> rankings{};                  ///< The fairest metric first.
  std::vector<std::string> caveats{};               ///< How the comparison is not like for like.
};

/// For each family with records: which device wins by speed, by share of its own peak and by
/// perf/W. A device's value is the family's summed work over its summed time, so every layer must
/// have run on the device itself.
[[nodiscard]] std::vector<Verdict> family_verdicts(std::span<const Record> records,
                                                   std::span<const Device> devices);

}  // namespace ridgebench
