#include "roofline/advice/padding.hpp"

#include <algorithm>

namespace ridgebench::advice {
namespace {

/// The narrowest tile that GPU libraries use on tensor cores.
constexpr Count kGpuTile = 64;

}  // namespace

std::optional<PaddingUnit> padding_unit(const Device& device) {
  if (const auto& unit = device.matrix_unit) {
    return PaddingUnit{std::max<Count>(unit->columns, 1), unit->name,
                       concat(unit->rows, 'x', unit->columns, ' ', unit->name)};
  }
  if (device.chip == Chip::gpu) return PaddingUnit{kGpuTile, "tile", "tiles"};
  return std::nullopt;
}

std::vector<TileQuantisation> tile_quantisation(const Layer& layer, Count width) {
  std::vector<TileQuantisation> found;
  const auto trim = [&]<class Kind>(Kind kind, Count Kind::* member, const char* key) {
    const Count size = kind.*member;
    const Count over = size % width;
    if (over == 0 || over > size / 8 || over > width / 4) return;
    kind.*member -= over;
    if constexpr (std::is_same_v<Kind, Recurrent>) {
      if (member == &Recurrent::hidden && kind.state == size) kind.state -= over;
    }
    if constexpr (std::is_same_v<Kind, Attention>) {
      if (kind.causal && kind.kv < kind.q) return;
    }
    found.push_back({key, size, size - over, size - over + width, kind});
  };
  if (const auto* gemm = std::get_if<Gemm>(&layer)) {
    trim(*gemm, &Gemm::m, "m");
    trim(*gemm, &Gemm::n, "n");
    trim(*gemm, &Gemm::k, "k");
  } else if (const auto* conv = std::get_if<Conv>(&layer); conv != nullptr && conv->groups == 1) {
    trim(*conv, &Conv::in, "in");
    trim(*conv, &Conv::out, "out");
  } else if (const auto* rnn = std::get_if<Recurrent>(&layer)) {
    trim(*rnn, &Recurrent::input, "input");
    trim(*rnn, &Recurrent::hidden, "hidden");
  } else if (const auto* attention = std::get_if<Attention>(&layer)) {
    trim(*attention, &Attention::q, "q");
    trim(*attention, &Attention::kv, "kv");
    trim(*attention, &Attention::dim, "dim");
  }
  return found;
}

}  // namespace ridgebench::advice
