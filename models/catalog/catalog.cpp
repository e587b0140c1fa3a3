#include "models/catalog.hpp"

#include <algorithm>

#include "models/batch.hpp"
#include "models/catalog/networks.hpp"
#include "models/catalog/studies.hpp"

namespace ridgebench {
namespace {

Graph one_layer(const std::string& name, std::string_view text, Count batch) {
  Graph graph;
  graph.add_with_weights(name, with_batch_times(parse_layer(text), batch), {});
  return graph;
}

std::vector<CatalogEntry> and_stand_ins(std::vector<CatalogEntry> entries) {
  for (auto& entry : networks::stand_ins()) entries.push_back(std::move(entry));
  return entries;
}

}  // namespace

const std::vector<CatalogEntry>& catalog() {
  static const std::vector<CatalogEntry> entries = and_stand_ins({
      {"resnet50", "cnn", "ResNet-50 on 224x224 (He et al. 2016), striding in the 3x3 as v1.5 does",
       1, networks::resnet50},
      {"vgg16", "cnn", "VGG-16 on 224x224 (Simonyan and Zisserman 2015, configuration D)", 1,
       networks::vgg16},
      {"mobilenet-v2", "cnn", "MobileNetV2 1.0 on 224x224 (Sandler et al. 2018)", 1,
       networks::mobilenet_v2},
      {"mlp", "fc", "A 784-2500-2000-1500-1000-500-10 perceptron (Ciresan et al. 2010)", 128,
       networks::mlp},
      {"dlrm", "fc", "DLRM (Naumov et al. 2019) with MLPerf's widths; 26 tables of 100,000 rows",
       128, networks::dlrm},
      {"bert-base", "fc", "BERT-base with its pooler on 128 tokens (Devlin et al. 2019)", 1,
       networks::bert_base},
      {"lstm-1024", "rnn", "One LSTM layer: 1024 wide, 50 steps", 32,
       [](Count batch) {
         return one_layer("lstm", "lstm:input=1024,hidden=1024,steps=50", batch);
       }},
      {"gru-1024", "rnn", "One GRU layer: 1024 wide, 50 steps", 32,
       [](Count batch) { return one_layer("gru", "gru:input=1024,hidden=1024,steps=50", batch); }},
      {"rnn-1024", "rnn", "One vanilla (tanh) layer: 1024 wide, 50 steps", 32,
       [](Count batch) { return one_layer("rnn", "rnn:input=1024,hidden=1024,steps=50", batch); }},
      {"gnmt", "rnn", "The 8 + 8 LSTM layers of GNMT (Wu et al. 2016) on 25 tokens", 16,
       networks::gnmt},
      {"vit-b16", "transformer", "ViT-B/16 on 224x224 (Dosovitskiy et al. 2021)", 1,
       networks::vit_b16},
      {"gpt2", "transformer", "GPT-2 small on 128 tokens (Radford et al. 2019)", 1, networks::gpt2},
      {"llama-prefill", "transformer", "A decoder with the widths of Llama 3.2 1B reads 512 tokens",
       1, networks::llama_prefill},
      {"llama-decode", "transformer", "The same decoder writes one token, with 512 in its cache", 1,
       networks::llama_decode, "llama-prefill"},
      {"heat-7pt", "stencil", "One step of heat diffusion: a 7-point star on 256^3", 1,
       [](Count) { return one_layer("heat", "stencil:shape=star,radius=1,size=256x256x256", 1); }},
      {"acoustic-25pt", "stencil", "One step of the acoustic wave: a 25-point star on 256^3", 1,
       [](Count) {
         return one_layer("acoustic", "stencil:shape=star,radius=4,size=256x256x256,form=wave", 1);
       }},
      {"box-27pt", "stencil", "One step of a 27-point box on 256^3", 1,
       [](Count) { return one_layer("box", "stencil:shape=box,radius=1,size=256x256x256", 1); }},
      {"elastic-wave", "stencil",
       "One elastic step on the grid of SeWaS's TestA (Moustafa et al. 2018)", 1,
       [](Count) { return one_layer("elastic", "elastic:size=200x200x100", 1); }},
  });
  return entries;
}

std::vector<Graph> find_graphs(std::string_view text, std::optional<Count> batch) {
  if (batch && *batch < 1) throw InputError(concat("the batch must be at least 1, not ", *batch));
  if (text.find_first_of(":=") != std::string_view::npos) {
    Graph graph = graph_of(with_batch_times(parse_layer(text), batch.value_or(1)));
    graph.batch = batch.value_or(1);
    return {graph};
  }
  std::vector<Graph> found;
  std::vector<std::string> known;
  for (const auto& entry : catalog()) {
    if (std::ranges::find(known, entry.suite) == known.end()) known.push_back(entry.suite);
    known.push_back(entry.name);
    if (text != entry.name && text != entry.suite) continue;
    Graph& graph = found.emplace_back(entry.build(batch.value_or(entry.batch)));
    graph.name = entry.name;
    graph.batch = batch.value_or(entry.batch);
    graph.fixed_batch = false;
    graph.weights_source = entry.weights_of.empty() ? entry.name : entry.weights_of;
  }
  if (found.empty()) throw unknown_name("workload", text, known);
  return found;
}

}  // namespace ridgebench
