// Image classifiers, for inference: each batch norm is its convolution's bias.
#include "models/catalog/networks.hpp"

namespace ridgebench::networks {
namespace {

constexpr Count kClasses = 1000;

struct Image {
  std::string tensor = "input";
  Count channels = 3;
  Count side = 224;
};

struct Filter {
  Count out = 1;
  Count kernel = 1;
  Count stride = 1;
  Count groups = 1;
  Activation act = Activation::none;
};

class Classifier {
 public:
  explicit Classifier(Count batch) : batch_(batch) {
    const Image x;
    graph_.input(x.tensor, {batch, x.side, x.side, x.channels});
  }

  Image conv(const std::string& name, const Image& x, const Filter& filter) {
    const Conv layer{.batch = batch_,
                     .in = x.channels,
                     .out = filter.out,
                     .window = square(x, filter.kernel, filter.stride, filter.kernel / 2),
                     .groups = filter.groups,
                     .bias = true,
                     .act = filter.act};
    return {graph_.add(name, layer, {x.tensor}), filter.out, layer.output_size()[2]};
  }

  Image max_pool(const std::string& name, const Image& x, Count kernel) {
    return pool(name, x, PoolOp::max, square(x, kernel, 2, (kernel - 1) / 2));
  }

  Image global_pool(const Image& x) {
    return pool("pool", x, PoolOp::avg, square(x, x.side, 1, 0));
  }

  Image add(const std::string& name, const Image& a, const Image& b, Activation act) {
    const Count size = product({batch_, a.side, a.side, a.channels});
    return {graph_.residual(name, a.tensor, b.tensor, size, act), a.channels, a.side};
  }

  Image dense(const std::string& name, const Image& x, Count out, Activation act) {
    return {graph_.dense(name, x.tensor, batch_, x.channels * x.side * x.side, out, act), out, 1};
  }

  Graph classify(const std::string& name, const Image& x) {
    const Image logits = dense(name, x, kClasses, Activation::none);
    graph_.add("softmax", Norm{NormOp::softmax, batch_, kClasses}, {logits.tensor});
    return graph_.finish();
  }

 private:
  static Window square(const Image& x, Count kernel, Count stride, Count pad) {
    const WindowAxis axis{
        .size = x.side, .kernel = kernel, .stride = stride, .pad = pad, .pad_end = pad};
    return {2, {WindowAxis{}, axis, axis}};
  }

  Image pool(const std::string& name, const Image& x, PoolOp op, const Window& window) {
    const Pool layer{op, batch_, x.channels, window};
    return {graph_.add(name, layer, {x.tensor}), x.channels, layer.output_size()[2]};
  }

  Count batch_;
  NetworkBuilder graph_;
};

}  // namespace

Graph resnet50(Count batch) {
  constexpr auto kRelu = Activation::relu;
  Classifier net(batch);
  Image x = net.conv("conv1", {}, {.out = 64, .kernel = 7, .stride = 2, .act = kRelu});
  x = net.max_pool("pool1", x, 3);
  constexpr std::array kBlocks{3, 4, 6, 3};
  for (int stage = 0; stage < 4; ++stage) {
    const Count width = Count{64} << stage;
    for (int block = 0; block < kBlocks[stage]; ++block) {
      const std::string name = concat("res", stage + 2, static_cast<char>('a' + block), '.');
      const Count stride = block == 0 && stage > 0 ? 2 : 1;
      Image y = net.conv(name + "reduce", x, {.out = width, .act = kRelu});
      y = net.conv(name + "conv", y, {.out = width, .kernel = 3, .stride = stride, .act = kRelu});
      y = net.conv(name + "expand", y, {.out = 4 * width});
      if (block == 0) x = net.conv(name + "shortcut", x, {.out = 4 * width, .stride = stride});
      x = net.add(name + "add", y, x, kRelu);
    }
  }
  return net.classify("fc", net.global_pool(x));
}

Graph vgg16(Count batch) {
  constexpr std::array kLayers{2, 2, 3, 3, 3};
  constexpr std::array kWidths{64, 128, 256, 512, 512};
  Classifier net(batch);
  Image x;
  for (int stage = 0; stage < 5; ++stage) {
    for (int layer = 1; layer <= kLayers[stage]; ++layer) {
      x = net.conv(concat("conv", stage + 1, '_', layer), x,
                   {.out = kWidths[stage], .kernel = 3, .act = Activation::relu});
    }
    x = net.max_pool(concat("pool", stage + 1), x, 2);
  }
  x = net.dense("fc6", x, 4096, Activation::relu);
  return net.classify("fc8", net.dense("fc7", x, 4096, Activation::relu));
}

Graph mobilenet_v2(Count batch) {
  struct Stage {
    Count expansion, channels, blocks, stride;
  };
  constexpr std::array<Stage, 7> kStages{{{1, 16, 1, 1},
                                          {6, 24, 2, 2},
                                          {6, 32, 3, 2},
                                          {6, 64, 4, 2},
                                          {6, 96, 3, 1},
                                          {6, 160, 3, 2},
                                          {6, 320, 1, 1}}};
  constexpr auto kRelu6 = Activation::relu6;
  Classifier net(batch);
  Image x = net.conv("conv1", {}, {.out = 32, .kernel = 3, .stride = 2, .act = kRelu6});
  int number = 0;
  for (const auto& stage : kStages) {
    for (Count block = 0; block < stage.blocks; ++block) {
      const std::string name = concat("block", ++number, '.');
      const Count wide = x.channels * stage.expansion;
      const Count stride = block == 0 ? stage.stride : 1;
      Image y =
          stage.expansion == 1 ? x : net.conv(name + "expand", x, {.out = wide, .act = kRelu6});
      y = net.conv(name + "depthwise", y,
                   {.out = wide, .kernel = 3, .stride = stride, .groups = wide, .act = kRelu6});
      y = net.conv(name + "project", y, {.out = stage.channels});
      x = block == 0 ? y : net.add(name + "add", y, x, Activation::none);
    }
  }
  return net.classify("fc", net.global_pool(net.conv("conv2", x, {.out = 1280, .act = kRelu6})));
}

}  // namespace ridgebench::networks
