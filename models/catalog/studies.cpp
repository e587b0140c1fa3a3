#include "models/catalog/studies.hpp"

#include "models/catalog/networks.hpp"

namespace ridgebench::networks {
namespace {

constexpr auto kRelu = Activation::relu;

/// Square feature maps: one tensor, or several side by side along the channels.
struct Maps {
  std::vector<std::string> tensors;
  Count channels = 1;
  Count side = 1;
};

Window padded(const Maps& x, Count kernel, Count stride) {
  const WindowAxis axis{x.side, kernel, stride, kernel / 2, kernel / 2};
  return {2, {WindowAxis{}, axis, axis}};
}

struct ImageBuilder : NetworkBuilder {
  explicit ImageBuilder(Count images) : batch(images) {}

  Maps image(Count channels, Count side) {
    return {{input("input", {batch, side, side, channels})}, channels, side};
  }

  Maps conv(const std::string& name, const Maps& x, Count out, Count kernel, Count stride = 1) {
    const Conv layer{batch, x.channels, out, padded(x, kernel, stride), 1, true, kRelu};
    return {{add(name, layer, x.tensors)}, out, layer.output_size()[2]};
  }

  Maps pool(const std::string& name, const Maps& x, Count stride) {
    const Pool layer{PoolOp::max, batch, x.channels, padded(x, 3, stride)};
    return {{add(name, layer, x.tensors)}, x.channels, layer.output_size()[2]};
  }

  Count batch;
};

Graph chain(Count batch, const std::vector<Count>& widths) {
  NetworkBuilder graph;
  std::string x = graph.input("input", {batch, widths.front()});
  for (std::size_t i = 1; i < widths.size(); ++i)
    x = graph.dense(concat("fc", i), x, batch, widths[i - 1], widths[i], kRelu);
  return graph.finish();
}

Graph mlp0(Count batch) { return chain(batch, {2000, 2000, 2000, 2000, 2000, 2000}); }
Graph mlp1(Count batch) { return chain(batch, {1000, 1200, 1000, 1200, 1000}); }

constexpr std::array kGates{"input", "forget", "cell", "output"};

Activation squash(std::string_view gate) {
  return gate == "cell" ? Activation::tanh : Activation::sigmoid;
}

// One time step of six cells. The paper finds no unused MACs, so every side is whole tiles.
Graph lstm0(Count batch) {
  constexpr Count kWidth = 1024;
  const Count size = product({batch, kWidth});
  const Eltwise multiply{EltwiseOp::mul, size, size};
  NetworkBuilder graph;
  std::string x = graph.input("input", {batch, 1536});
  for (int cell = 1; cell <= 6; ++cell) {
    const auto name = [cell](const char* part) { return concat("cell", cell, '.', part); };
    const Count depth = kWidth + (cell == 1 ? 1536 : kWidth);
    graph.add(name("join"), Eltwise{.size = product({batch, depth})}, {x});
    for (const char* gate : kGates)
      graph.dense(name(gate), name("join"), batch, depth, kWidth, squash(gate));
    graph.add(name("keep"), multiply, {name("forget")});
    graph.add(name("write"), multiply, {name("input"), name("cell")});
    graph.residual(name("state"), name("keep"), name("write"), size, Activation::tanh);
    graph.add(name("emit"), multiply, {name("output"), name("state")});
    x = cell > 2 ? graph.residual(name("add"), x, name("emit"), size) : name("emit");
  }
  return graph.finish();
}

// One time step of four projected cells, after the 600x600 matrix that the paper mentions. It finds
// many MACs unused, so the projection just overflows a tile.
Graph lstm1(Count batch) {
  constexpr Count kWidth = 3090;
  constexpr Count kProjection = 264;
  const Count size = product({batch, kWidth});
  const Eltwise multiply{EltwiseOp::mul, size, size};
  NetworkBuilder graph;
  graph.input("state", {batch, kProjection});
  std::string x =
      graph.dense("embed", graph.input("input", {batch, 600}), batch, 600, 600, Activation::tanh);
  for (int cell = 1; cell <= 4; ++cell) {
    const auto name = [cell](const std::string& part) { return concat("cell", cell, '.', part); };
    for (const std::string gate : kGates) {
      const auto past = graph.dense(name(gate + ".past"), "state", batch, kProjection, kWidth);
      const Count depth = cell == 1 ? 600 : kProjection;
      graph.add(name(gate), Gemm{.m = batch, .n = kWidth, .k = depth, .act = squash(gate)},
                {x, past});
    }
    graph.add(name("keep"), multiply, {name("forget")});
    graph.add(name("write"), multiply, {name("input"), name("cell")});
    graph.residual(name("state"), name("keep"), name("write"), size, Activation::tanh);
    graph.add(name("emit"), multiply, {name("output"), name("state")});
    const auto y = graph.dense(name("project"), name("emit"), batch, kWidth, kProjection);
    x = cell > 1 ? graph.residual(name("add"), x, y, product({batch, kProjection})) : y;
  }
  return graph.finish();
}

// 2888 MACs for each weight at a batch of 8 are 19 x 19 positions.
Graph cnn0(Count batch) {
  ImageBuilder graph(batch);
  Maps x = graph.image(256, 19);
  for (int layer = 1; layer <= 16; ++layer)
    x = graph.conv(concat("conv", layer), x, 256, layer <= 13 ? 3 : 1);
  return graph.finish();
}

// Ten modules in the manner of Inception, with the shallow layers that the paper blames for its
// unused MACs, and four FC layers that hold most of the weights. Its input has five channels,
// since the few of one image would be packed into the array.
Graph cnn1(Count batch) {
  ImageBuilder graph(batch);
  Maps x = graph.pool("pool1", graph.conv("conv1", graph.image(5, 224), 32, 3, 2), 2);
  x = graph.pool("pool2", graph.conv("conv2", x, 128, 3), 2);
  for (int number = 1; number <= 10; ++number) {
    const auto name = [number](const char* part) { return concat("mixed", number, '.', part); };
    const Count width = number <= 4 ? 144 : 224;
    const Count stride = number == 5 || number == 9 ? 2 : 1;
    graph.conv(name("a"), x, width, 1, stride);
    graph.conv(name("b2"), graph.conv(name("b1"), x, width, 1), width, 3, stride);
    const Maps deep = graph.conv(name("c2"), graph.conv(name("c1"), x, width, 1), width, 3);
    graph.conv(name("c3"), deep, width, 3, stride);
    const Maps last = graph.conv(name("d"), graph.pool(name("pool"), x, stride), width, 1);
    x = {{name("a"), name("b2"), name("c3"), name("d")}, 4 * width, last.side};
  }
  x = graph.pool("pool3", x, 2);
  constexpr Count kHidden = 3648;
  auto y = graph.dense("fc1", x.tensors[0], batch, x.channels * x.side * x.side, kHidden, kRelu);
  y = graph.dense("fc2", y, batch, kHidden, kHidden, kRelu);
  y = graph.dense("fc3", y, batch, kHidden, kHidden, kRelu);
  graph.dense("fc4", y, batch, kHidden, 1000);
  return graph.finish();
}

/// The layers that are named "repeated..." run so many times.
Graph repeating(NetworkBuilder& builder, Count times) {
  Graph graph = builder.finish();
  for (Node& node : graph.nodes) {
    if (node.name.starts_with("repeated")) node.count = times;
  }
  return graph;
}

}  // namespace

std::vector<CatalogEntry> stand_ins() {
  const auto entry = [](const char* name, const char* what, Count batch, auto build) {
    return CatalogEntry{name, "jouppi2017",
                        concat("A stand-in for ", what, " (Jouppi et al. 2017), with our shapes"),
                        batch, build};
  };
  return {entry("mlp0", "MLP0", 200, mlp0),
          entry("mlp1", "MLP1", 168, mlp1),
          entry("lstm0", "one step of LSTM0", 64, lstm0),
          entry("lstm1", "one step of LSTM1", 96, lstm1),
          entry("cnn0", "CNN0", 8, cnn0),
          entry("cnn1", "CNN1", 32, cnn1)};
}

Graph member_of(const FcFamily& family, Count batch) {
  const auto [layers, nodes, input, output] = family;
  NetworkBuilder graph;
  auto x = graph.dense("first", graph.input("input", {batch, input}), batch, input, nodes, kRelu);
  if (layers > 1) x = graph.dense("repeated", x, batch, nodes, nodes, kRelu);
  x = graph.dense("last", x, batch, nodes, output);
  graph.add("softmax", Norm{NormOp::softmax, batch, output}, {x});
  return repeating(graph, layers - 1);
}

Graph member_of(const CnnFamily& family, Count batch) {
  ImageBuilder graph(batch);
  const auto block = [&](const std::string& name, Maps x, Count filters, Count stride) {
    const Count out = family.bottleneck ? product({4, filters}) : filters;
    Maps y = family.bottleneck ? graph.conv(name + ".reduce", x, filters, 1) : x;
    y = graph.conv(name + ".conv", y, filters, 3, stride);
    y = graph.conv(name + ".last", y, out, family.bottleneck ? 1 : 3);
    if (x.channels != out || stride > 1) x = graph.conv(name + ".shortcut", x, out, 1, stride);
    const Count size = product({batch, y.side, y.side, out});
    return Maps{{graph.residual(name + ".add", y.tensors[0], x.tensors[0], size)}, out, y.side};
  };
  Maps x = graph.conv("conv1", graph.image(3, family.image), family.filters, 7, 2);
  x = graph.pool("pool1", x, 2);
  for (int group = 0; group < 4; ++group) {
    const Count filters = product({family.filters, Count{1} << group});
    x = block(concat("first", group + 1), x, filters, group == 0 ? 1 : 2);
    if (family.blocks > 1) x = block(concat("repeated", group + 1), x, filters, 1);
  }
  const WindowAxis whole{x.side, x.side};
  graph.add("pool", Pool{PoolOp::avg, batch, x.channels, {2, {WindowAxis{}, whole, whole}}},
            x.tensors);
  graph.dense("fc", "pool", batch, x.channels, family.output);
  graph.add("softmax", Norm{NormOp::softmax, batch, family.output}, {"fc"});
  return repeating(graph, family.blocks - 1);
}

Graph member_of(const RnnFamily& family, Count batch) {
  const auto [cell, layers, width, length, vocabulary] = family;
  const Count words = product({batch, length});
  NetworkBuilder graph;
  graph.add("embed", Embedding{vocabulary, width, words}, {});
  graph.add("repeated", Recurrent{cell, batch, width, width, length, 1, width}, {"embed"});
  graph.dense("logits", "repeated", words, width, vocabulary);
  graph.add("softmax", Norm{NormOp::softmax, words, vocabulary}, {"logits"});
  return repeating(graph, layers);
}

}  // namespace ridgebench::networks
