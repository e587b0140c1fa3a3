#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/graph.hpp"

// A transformer as plain data, and its graphs. The kernels are those that its PyTorch model runs: a
// layer norm stands in for each RMS norm, and one product by a table for each rotary embedding.
namespace ridgebench::transformer {

/// How a checkpoint stores a matrix of `in` x `out` weights.
struct Quantisation {
  DType format = DType::int4;
  Count bits = 4;
  Count group_in = 0;   ///< A group of weights has so many inputs. 0 stands for all.
  Count group_out = 1;  ///< And so many outputs.
  double bytes_per_group = 0;
  double bytes_per_input = 0;
  std::optional<DType> math{};  ///< Absent if the weights are widened to be multiplied.

  [[nodiscard]] double bytes_per_weight(Count in, Count out) const;
};

struct Block {
  Count window = 0;  ///< As `Attention::window`.
  bool has_experts = false;
  /// For each quantised product, by its name in the block: an index in `Model::quantisations`.
  std::map<std::string, std::size_t> quantised{};
  bool operator==(const Block&) const = default;
};

/// An encoder or a decoder.
struct Stack {
  std::vector<Block> blocks{};
  Count heads = 1;
  Count kv_heads = 1;
  Count head_dim = 1;
  Count mlp_width = 1;
  Count positions = 0;  ///< Rows of its table of learned positions, if it has one.
};

/// Multi-head latent attention, which caches `kv_rank` + `rotary_dim` values a token. A head's
/// keys are `Stack::head_dim` + `rotary_dim` wide.
struct LatentAttention {
  Count query_rank = 0;  ///< 0 if one product makes the queries.
  Count kv_rank = 1;
  Count rotary_dim = 1;
  Count value_dim = 1;
};

struct Experts {
  Count count = 1;
  Count top_k = 1;
  Count width = 1;
  Count shared_width = 0;    ///< The width of an MLP that all tokens pass, or 0.
  bool shared_gate = false;  ///< A learned gate scales that MLP's output.
};

/// The patches that a vision encoder takes, after a class token.
struct Image {
  Count channels = 3;
  Count height = 224;
  Count width = 224;
  Count patch_height = 16;
  Count patch_width = 16;
};

/// A dense layer after an encoder that has no decoder.
struct HeadLayer {
  std::string name;
  Count width = 1;
  Activation act = Activation::none;
  bool all_tokens = false;  ///< Otherwise it takes the first token of each sequence.
  bool norm = false;        ///< A norm follows it.
  bool tied = false;        ///< Its weights are the embedding table.
};

/// Where a block normalises each of its halves: at the input, after the residual sum, or at both
/// the input and the output.
enum class NormPlace : std::uint8_t { before, after, around };
constexpr auto names(NormPlace /*tag*/) { return std::array{"before", "after", "around"}; }

/// Which products add a bias.
struct Biases {
  bool query_and_value = false;
  bool key = false;
  bool output = false;
  bool mlp = false;  ///< The router and the experts too.
};

struct Model {
  Count width = 1;
  Count vocabulary = 0;
  std::optional<Stack> encoder{};
  std::optional<Stack> decoder{};

  // An encoder takes text, unless it has one of these.
  std::optional<Image> image{};
  Count mel_bins = 0;  ///< Audio has two frames for each of the encoder's positions.

  Count segments = 0;  ///< Rows of a table of token types, if it has one.
  bool scaled_embedding = false;
  bool tied = false;  ///< A decoder's logits take the embedding table as their weights.
  std::vector<std::vector<HeadLayer>> heads{};  ///< Each is a chain of layers.

  NormPlace norm_place = NormPlace::before;
  bool rms_norm = false;
  Biases biases{};
  bool fused_qkv = false;
  bool rotary = false;
  bool qk_norm = false;
  bool sinks = false;          ///< Each head has one learned score.
  Count relative_buckets = 0;  ///< Each stack has so many learned scores for each head.
  std::optional<LatentAttention> latent{};

  Activation act = Activation::gelu;
  bool gated = false;
  bool fused_gate = false;  ///< One product gives both halves of a gated MLP.
  Experts experts{};

  std::vector<Quantisation> quantisations{};
  std::optional<DType> cache_format{};
};

struct Request {
  Count batch = 1;
  Count input_len = 1;  ///< Tokens of text. Images and audio have their own length.
  Count output_len = 1;
  bool training = false;
};

/// All that a request runs, in phases that lead the layers' names: `encoder.`, then `prefill.`,
/// which gives the first token, and `decode.` for the others. In training a `decoder.` takes whole
/// sequences, with all logits and no cache. Equal blocks, and the steps of a reply, are nodes with
/// a count; each weight and cache is one tensor for all of its blocks and phases.
[[nodiscard]] Graph request_graph(const Model& model, const Request& request);

struct SinglePass {
  Count batch = 1;
  Count tokens = 1;
  Count cached = 0;  ///< Earlier tokens in a decoder's cache.
  bool all_logits = false;
};

/// One pass of a model that has one stack, with every block written out, and without the copies
/// that only change a layout.
[[nodiscard]] Graph single_pass_graph(const Model& model, const SinglePass& pass);

}  // namespace ridgebench::transformer
