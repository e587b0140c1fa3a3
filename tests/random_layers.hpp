#pragma once
#include <random>

#include "models/layer.hpp"

namespace ridgebench::testing {

/// Seeded, valid layers of every kind. `scale` multiplies the long dimensions.
class RandomLayers {
 public:
  explicit RandomLayers(unsigned seed, Count scale = 1) : random_(seed), scale_(scale) {}

  Layer next() {
    const Count kind = turn_++ % 10;
    while (true) {
      try {
        const Layer layer = draw(kind);
        validate(layer);
        return layer;
      } catch (const InputError&) {
        continue;  // Say, a kernel larger than its input.
      }
    }
  }

 private:
  Count from(Count low, Count high) {
    return low + static_cast<Count>(random_() % (high - low + 1));
  }
  Count size(Count most) { return from(1, most * scale_); }
  template <class E>
  E any() {
    return static_cast<E>(from(0, std::ssize(names(E{})) - 1));
  }

  Window window(bool dilated, bool transposed) {
    Window window{static_cast<int>(from(1, 3))};
    for (int i = 3 - window.rank; i < 3; ++i) {
      window.axes[i] = {
          i == 2 ? size(12) : from(1, 7), from(1, 3), from(1, 3), from(0, 2), from(0, 2),
          dilated ? from(1, 2) : 1};
      if (transposed) window.axes[i].output_pad = from(0, window.axes[i].stride - 1);
    }
    return window;
  }

  Grid grid(int rank) { return {rank, {rank > 2 ? size(6) : 1, rank > 1 ? size(7) : 1, size(40)}}; }

  Layer draw(Count kind) {
    switch (kind) {
      case 0:
        return Gemm{size(40),      size(40),        size(70),         from(1, 3),
                    any<Shared>(), from(0, 1) == 1, any<Activation>()};
      case 1: {
        const Count groups = from(1, 4);
        const bool transposed = from(0, 3) == 0;
        return Conv{from(1, 2), groups * size(5), groups * size(5),  window(true, transposed),
                    groups,     from(0, 1) == 1,  any<Activation>(), transposed};
      }
      case 2: {
        const Count hidden = size(20);
        return Recurrent{any<Cell>(),
                         size(4),
                         from(0, 9),
                         hidden,
                         from(1, 4),
                         from(1, 2),
                         from(0, 1) == 1 ? hidden : size(20)};
      }
      case 3: {
        const Count kv_heads = from(1, 2);
        return Attention{from(1, 2), kv_heads * from(1, 3), size(9), size(20), from(1, 20),
                         kv_heads,   from(0, 1) == 1};
      }
      case 4:
        return Pool{any<PoolOp>(), from(1, 2), size(20), window(false, false)};
      case 5:
        return Norm{any<NormOp>(), size(9), size(90)};
      case 6: {
        const auto op = any<EltwiseOp>();
        const Count other = size(50);
        return Eltwise{op, other * size(9), op == EltwiseOp::none ? 1 : other, any<Activation>()};
      }
      case 7:
        return Embedding{size(50), from(1, 40), size(9), from(1, 4)};
      case 8:
        return Stencil{any<StencilShape>(), from(1, 3), grid(static_cast<int>(from(1, 3))),
                       from(1, 3), any<StencilForm>()};
      default:
        return Elastic{grid(3), from(1, 2)};
    }
  }

  std::mt19937 random_;
  Count scale_;
  Count turn_ = 0;
};

}  // namespace ridgebench::testing
