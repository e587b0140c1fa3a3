#include "models/stencil_weights.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

namespace ridgebench {
namespace {

using Offset = std::array<Count, 3>;

std::vector<StencilRing> unweighted_rings(const Stencil& stencil) {
  const Offset reach = stencil_reach(stencil);
  std::map<Offset, StencilRing> rings;  // By distances, in rising order.
  for (Count z = -reach[0]; z <= reach[0]; ++z) {
    for (Count y = -reach[1]; y <= reach[1]; ++y) {
      for (Count x = -reach[2]; x <= reach[2]; ++x) {
        Offset distances{std::abs(z), std::abs(y), std::abs(x)};
        std::ranges::sort(distances);
        if (stencil.shape == StencilShape::box || distances[1] == 0) {
          rings[distances].offsets.push_back({z, y, x});
        }
      }
    }
  }
  std::vector<StencilRing> ordered;
  ordered.reserve(rings.size());
  for (auto& [distances, ring] : rings) ordered.push_back(std::move(ring));
  return ordered;
}

/// The weight at `distance` of the central second difference of that radius.
double second_difference(Count radius, Count distance) {
  double weight = 2 / real(distance * distance);
  for (Count i = 1; i <= distance; ++i) weight *= -real(radius - i + 1) / real(radius + i);
  return -weight;
}

double exact_in(DType dtype, double weight) {
  if (dtype != DType::int8) return format_of(dtype).round(weight);
  return std::trunc(weight / kStencilWeightQuantum) * kStencilWeightQuantum;
}

}  // namespace

std::array<Count, 3> stencil_reach(const Stencil& stencil) {
  const int rank = stencil.grid.rank;
  return {rank > 2 ? stencil.radius : 0, rank > 1 ? stencil.radius : 0, stencil.radius};
}

std::vector<StencilRing> stencil_rings(const Stencil& stencil, DType dtype) {
  auto rings = unweighted_rings(stencil);
  const bool wave = stencil.form == StencilForm::wave;
  double total = 0;
  for (std::size_t i = 1; i < rings.size(); ++i)
    total += real(std::ssize(rings[i].offsets)) / static_cast<double>(i);

  double outer = 0;
  for (std::size_t i = 1; i < rings.size(); ++i) {
    // Unequal weights, so that a check notices a point in the wrong ring.
    double weight = 0.75 / static_cast<double>(i) / total;
    if (wave && stencil.shape == StencilShape::star) {
      weight = second_difference(stencil.radius, static_cast<Count>(i));
    }
    rings[i].weight = exact_in(dtype, weight);
    outer += rings[i].weight * real(std::ssize(rings[i].offsets));
  }
  // The upper limit keeps the centre within int8 when all other weights have rounded to zero.
  rings[0].weight = exact_in(dtype, wave ? -outer : std::min(1 - outer, 1 - kStencilWeightQuantum));
  return rings;
}

}  // namespace ridgebench
