#include <gtest/gtest.h>

#include <random>

#include "compiler/compile.hpp"
#include "compiler/stored_graph.hpp"
#include "models/batch.hpp"
#include "models/catalog.hpp"
#include "models/graph_list.hpp"

namespace ridgebench {
namespace {

Plan plan_of(const Graph& graph, CompileOptions options = {}) {
  return compile(graph, find_runtime(kDefaultRuntime), options);
}

Plan from_catalog(const std::string& name, std::optional<Count> batch = {},
                  CompileOptions options = {}) {
  return plan_of(find_graphs(name, batch).at(0), options);
}

Graph restored(const Plan& plan, const std::optional<StoredGraph>& stored) {
  std::vector<StoredLayer> layers;
  layers.reserve(plan.nodes.size());
  for (const PlanNode& node : plan.nodes) layers.push_back({node.name, node.layer, node.count});
  return restore(plan.name, layers, stored);
}

// torchvision's parameter counts, less the biases and batch norms, and its MAC counts.
TEST(Catalog, MatchesThePublishedNetworks) {
  EXPECT_EQ(from_catalog("resnet50").macs, 4'089'184'256);
  EXPECT_EQ(from_catalog("resnet50", 8).macs, 8 * 4'089'184'256);
  EXPECT_EQ(from_catalog("resnet50").weights.products, 25'557'032 - 53'120 - 1000);
  EXPECT_EQ(from_catalog("vgg16").macs, 15'470'264'320);
  EXPECT_EQ(from_catalog("vgg16").weights.products, 138'357'544 - 13'416);
  EXPECT_EQ(from_catalog("mobilenet-v2").macs, 300'774'272);
  EXPECT_EQ(from_catalog("mobilenet-v2").weights.products, 3'504'872 - 34'112 - 1000);
  // BERT-base has 109,482,240 parameters: 25 layer norms, and biases in 12 blocks and the pooler.
  const WeightCounts bert = from_catalog("bert-base").weights;
  EXPECT_EQ(bert.products + bert.tables, 109'482'240 - 25 * 2 * 768 - (12 * 9 + 1) * 768);
  EXPECT_EQ(find_graphs("stencil").size(), 4U);
}

TEST(Places, AreThoseOfARandomGraphsTensors) {
  constexpr std::size_t kNodes = 300;
  std::mt19937 random(2);
  Graph graph;
  std::vector<TensorId> made;
  std::vector<std::pair<bool, bool>> passed(kNodes);
  for (std::size_t node = 0; node < kNodes; ++node) {
    std::vector<TensorView> inputs;
    for (auto left = node > 0 ? random() % 3 : 0; left > 0; --left) {
      const std::size_t source = random() % node;
      inputs.push_back(graph.whole(made[source]));
      passed[node].first = passed[source].second = true;
    }
    made.push_back(graph.add_with_weights("fc", Gemm{}, inputs));
  }
  const Plan plan = plan_of(graph);
  for (std::size_t node = 0; node < kNodes; ++node) {
    const Kernel kernel = plan.nodes[node].kernel({});
    EXPECT_EQ(std::pair(kernel.inputs.place == Place::between_kernels,
                        kernel.outputs.place == Place::between_kernels),
              passed[node])
        << node;
  }
}

TEST(Kernel, CountsEachOperandInItsOwnFormat) {
  const Precision mixed{DType::f32, DType::f16, DType::int8, DType::f64};
  const Kernel gemm(parse_layer("gemm:m=2,n=3,k=5,batch=7,shared=b"), mixed);
  EXPECT_EQ(gemm.bytes(), 2 * 70 + 15 + 2 * 42);
  const Kernel attention(parse_layer("attention:heads=4,kv_heads=2,q=1,kv=9,dim=8"), mixed);
  EXPECT_EQ(attention.bytes(), 2 * 2 * 32 + 8 * 2 * 2 * 9 * 8);
  EXPECT_TRUE(gemm.mixes_formats());
  EXPECT_FALSE(Kernel(Eltwise{}, {DType::f16, DType::f16, DType::int8}).mixes_formats());
}

TEST(Sharding, AChipsShareIsTheNetworkAtASmallerBatch) {
  for (const char* name : {"resnet50", "bert-base", "gnmt", "llama-decode"}) {
    const Plan share = from_catalog(name, 8, {Pass::training, 4});
    const Plan small = from_catalog(name, 2, {Pass::training});
    EXPECT_EQ(share.macs, small.macs) << name;
    EXPECT_EQ(store(share).edges, store(small).edges) << name;
    EXPECT_EQ(store(share).caches, store(small).caches) << name;
  }
}

TEST(Sharding, WorkOnConstantsIsNeitherSharedNorMultiplied) {
  Graph graph;
  const TensorId table = graph.add_with_weights("table", Gemm{4, 4, 4}, {});
  graph.tensors[table].shape.batch_axis.reset();
  graph.add("samples", Gemm{8, 4, 4}, {graph.whole(table)});
  EXPECT_EQ(plan_of(graph, {.chips = 2}).macs, 64 + 64);
  EXPECT_EQ(plan_of(multiply_batch(graph, 3)).macs, 64 + 3 * 128);
  EXPECT_THROW((void)plan_of(graph, {.chips = 3}), InputError);
}

TEST(GraphList, KeepsOneSetOfWeightsAndNoBatchThatItsPartsDoNotShare) {
  GraphList list("chat");
  list.append(find_graphs("llama-prefill")[0], 1);
  list.append(find_graphs("llama-decode")[0], 100);
  list.append(find_graphs("heat-7pt", 5)[0], 1);
  EXPECT_EQ(weights_of(list.graph()).products, from_catalog("llama-decode").weights.products);
  EXPECT_EQ(list.graph().batch, 1);
  list.append(find_graphs("mlp")[0], 1);
  EXPECT_EQ(list.graph().batch, std::nullopt);
}

TEST(StoredGraph, ComesBackAsItWasStored) {
  for (const CatalogEntry& entry : catalog()) {
    const Plan plan = from_catalog(entry.name);
    const StoredGraph stored = store(plan);
    const StoredGraph again = store(plan_of(restored(plan, stored)));
    EXPECT_EQ(std::tie(again.edges, again.weights, again.caches),
              std::tie(stored.edges, stored.weights, stored.caches))
        << entry.name;
  }
}

TEST(StoredGraph, OneWithoutCachesGetsThemBack) {
  const Plan plan = from_catalog("llama-decode", 3);
  StoredGraph stored = store(plan);
  stored.caches.reset();
  const auto caches = store(plan_of(restored(plan, stored))).caches.value_or(stored.edges);
  ASSERT_EQ(caches.size(), 16U);
  EXPECT_EQ(caches[0][2], 3 * 2 * 8 * 512 * 64);
  stored.edges.push_back({3, 3, 1});
  EXPECT_THROW((void)restored(plan, stored), InputError);
}

}  // namespace
}  // namespace ridgebench
