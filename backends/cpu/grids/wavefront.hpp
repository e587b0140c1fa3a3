#pragma once
#include <vector>

#include "backends/cpu/grids/padded_grid.hpp"

namespace ridgebench::cpu {

/// Fused steps of the 7-point heat stencil, which read one field once and write the
/// other once. The time levels between them exist only as two planes of a tile each, in a thread's
/// cache.
///
/// A tile has a halo of one cell for each remaining step, so it needs no other tile. A front moves
/// along z, with time level l at plane front - l. A cell needs only one value from the newest plane
/// of the level below: its neighbour along z. That value is carried up through the levels in a
/// register. At each level it overwrites the value two planes back, which is no longer needed.
///
/// Level l is stored divided by the neighbours' weight to the power l, which saves a product.
template <class T>
class Wavefront {
 public:
  /// `weights` are the centre's and the neighbours'. The grid's first two fields take turns.
  Wavefront(const PaddedGrid<T>& grid, const std::array<T, 2>& weights, const Blocking& blocking,
            int threads);

  [[nodiscard]] const Blocking& blocking() const { return blocking_; }

  /// Advances field `from` by `steps`, and returns the field that holds the result.
  [[nodiscard]] int advance(int from, Count steps) const;

 private:
  static constexpr Count kLine = PaddedGrid<T>::kLine;

  /// Along x, a tile begins on a cache line, and ends on one or with the grid.
  void run_tile(const Box& tile, int from, Count steps, const Buffer& rings) const;

  const PaddedGrid<T>* grid_;
  std::array<T, 2> weights_;
  Blocking blocking_;
  Count level_;  ///< This and the next two are strides in the ring buffers.
  Count row_;
  Count plane_;
  std::vector<Buffer> rings_;  ///< One per thread: [front % 2][y][level][x].
};

extern template class Wavefront<float>;
extern template class Wavefront<double>;

}  // namespace ridgebench::cpu
