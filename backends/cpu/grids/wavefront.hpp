#pragma once
#include <vector>

#include "backends/cpu/grids/padded_grid.hpp"

namespace ridgebench::cpu {

/// Fused steps of the 7-point heat stencil, which read one field once and write the
/// other once. The time levels between them exist only as two planes of a tile each, in a thread's
/// cache.
///
/// A tile is widened by a cell for each step that is still to come, so it needs no other tile. A
/// front moves along z, with level l at plane front - l. Of the newest plane of the level below, a
/// cell needs only its own neighbour. So that value goes up through the levels in a register, and
/// at each it replaces the one two planes back, which has just had its last use.
///
/// Level l is stored divided by the neighbours' weight to the power l, which saves a product.
template <class T>
class Wavefront {
 public:
  /// `weights` are the centre's and the neighbours'. The grid's first two fields take turns.
  Wavefront(const PaddedGrid<T>& grid, const std::array<T, 2>& weights, const Blocking& blocking,
            int threads);

  [[nodiscard]] const Blocking& blocking() const { return blocking_; }

  /// Takes so many steps from field `from`, and returns the field that holds the result.
  [[nodiscard]] int advance(int from, Count steps) const;

 private:
  static constexpr Count kLine = PaddedGrid<T>::kLine;

  /// Along x, a tile begins on a cache line, and ends on one or with the grid.
  void run_tile(const Box& tile, int from, Count steps, const Buffer& rings) const;

  const PaddedGrid<T>* grid_;
  std::array<T, 2> weights_;
  Blocking blocking_;
  Count level_;  ///< Strides in the rings.
  Count row_;
  Count plane_;
  std::vector<Buffer> rings_;  ///< Each thread's: [front % 2][y][level][x].
};

extern template class Wavefront<float>;
extern template class Wavefront<double>;

}  // namespace ridgebench::cpu
