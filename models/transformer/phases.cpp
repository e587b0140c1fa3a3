// What lies around the blocks, and the phases that a request runs.
#include <algorithm>
#include <utility>

#include "models/transformer/block.hpp"

namespace ridgebench::transformer {
namespace {

/// Equal blocks, named after the first.
struct BlockGroup {
  std::size_t first = 0;
  Count count = 1;
};

class ModelWriter {
 public:
  ModelWriter(const Model& model, bool written_out) : model_(model), written_out_(written_out) {}

  /// Returns its output, and sets the phase's tokens if the model fixes them.
  TensorView encode(const Stack& stack, Phase& phase) {
    LayerWriter out = writer(phase, "encoder.");
    TensorView x = model_.image          ? embed_image(out, *model_.image, phase)
                   : model_.mel_bins > 0 ? embed_audio(out, stack, phase)
                                         : embed_text(out, stack, phase);
    x = blocks(stack, phase, "encoder.", x);
    if (model_.norm_place != NormPlace::after) x = out.norm("norm", x, phase.rows(), model_.width);
    for (const auto& head : model_.heads) write_head(out, head, phase, x);
    if (model_.heads.empty() && !model_.decoder) shared_.graph.outputs.push_back(x.tensor);
    return x;
  }

  /// Generating text needs the logits of each sequence's last token only.
  void decode(const Stack& stack, const Phase& phase, bool all_logits) {
    LayerWriter out = writer(phase, "decoder.");
    const Count rows = all_logits ? phase.rows() : phase.batch;
    TensorView x = blocks(stack, phase, "decoder.", embed_text(out, stack, phase));
    x = out.norm("norm", rows_of(x, rows, model_.width), rows, model_.width);
    const TensorView weights = model_.tied ? words() : table(out, "logits", model_.vocabulary);
    x = out.add("logits", Gemm{rows, model_.vocabulary, model_.width}, {x, weights});
    shared_.graph.outputs.push_back(x.tensor);
  }

  Graph finish() && {
    Count total = 0;
    for (const auto& [name, elements] : shared_.parameters) total = sum({total, elements});
    (void)product({total, sizeof(double)});  // Their bytes must fit a Count.
    if (!written_out_) shared_.graph.parameters = total;
    return std::move(shared_.graph);
  }

 private:
  LayerWriter writer(const Phase& phase, const std::string& owner) {
    return {shared_, model_, {phase.prefix, owner, 1, phase.steps}};
  }

  TensorView table(LayerWriter& out, const std::string& name, Count rows) const {
    return out.matrices(name, {.in = model_.width, .out = rows, .stays_wide = true});
  }

  /// Both stacks share it.
  TensorView words() {
    LayerWriter out(shared_, model_, {});
    return table(out, "words", model_.vocabulary);
  }

  TensorView input(std::vector<Count> dims) {
    return shared_.graph.whole(
        shared_.graph.add({"input", TensorRole::input, {std::move(dims), 0}}));
  }

  TensorView embed_text(LayerWriter& out, const Stack& stack, const Phase& phase) {
    const Count rows = phase.rows();
    const Count width = model_.width;
    std::vector found{out.add(stack.positions > 0 ? "embed.words" : "embed",
                              Embedding{model_.vocabulary, width, rows}, {words()})};
    for (const auto& [name, size] :
         {std::pair{"embed.positions", stack.positions}, {"embed.segments", model_.segments}}) {
      if (size > 0)
        found.push_back(out.add(name, Embedding{size, width, rows}, {table(out, name, size)}));
    }
    TensorView x = found.front();
    if (model_.scaled_embedding)
      x = out.add("embed.scale", Eltwise{EltwiseOp::mul, x.shape.elements(), 1}, {x});
    for (std::size_t i = 1; i < found.size(); ++i) {
      const std::string name = found.size() > 2 ? concat("embed.add", i) : "embed.add";
      x = out.eltwise(name, EltwiseOp::add, x, found[i]);
    }
    return model_.norm_place == NormPlace::after ? out.norm("embed.norm", x, rows, width) : x;
  }

  TensorView convolve(LayerWriter& out, const std::string& name, const TensorView& x,
                      const Conv& conv) const {
    const LinearSizes sizes{product({conv.in, conv.window.taps()}), model_.width, true};
    return out.add(name, conv, {x, out.matrices(name, sizes)});
  }

  /// A copy that PyTorch's model makes. A single pass is the network alone, and has none.
  TensorView copied(LayerWriter& out, const std::string& name, const TensorView& x,
                    const Phase& phase) const {
    const Eltwise copy{.size = product({phase.rows(), model_.width})};
    return written_out_ ? x : out.add(name, copy, {x});
  }

  TensorView add_positions(LayerWriter& out, const TensorView& x, const Phase& phase) const {
    const Count size = product({phase.tokens, model_.width});
    out.parameters("positions", size);
    return out.add("positions", Eltwise{EltwiseOp::add, product({phase.batch, size}), size}, {x});
  }

  TensorView embed_image(LayerWriter& out, const Image& image, Phase& phase) {
    const WindowAxis down{image.height, image.patch_height, image.patch_height};
    const WindowAxis across{image.width, image.patch_width, image.patch_width};
    const Conv conv{phase.batch, image.channels, model_.width, {2, {WindowAxis{}, down, across}}, 1,
                    true};
    TensorView x = convolve(out, "patches",
                            input({phase.batch, image.height, image.width, image.channels}), conv);
    out.parameters("class", model_.width);
    phase.tokens = product({down.output(), across.output()});
    x = copied(out, "transpose", x, phase);
    ++phase.tokens;
    return add_positions(out, copied(out, "class", x, phase), phase);
  }

  TensorView embed_audio(LayerWriter& out, const Stack& stack, Phase& phase) {
    const Count frames = product({2, stack.positions});
    const auto conv = [&](Count in, Count stride) {
      const Window window{1, {WindowAxis{}, WindowAxis{}, WindowAxis{frames, 3, stride, 1, 1}}};
      return Conv{phase.batch, in, model_.width, window, 1, true, Activation::gelu};
    };
    TensorView x = input({phase.batch, frames, model_.mel_bins});
    x = convolve(out, "conv1", x, conv(model_.mel_bins, 1));
    x = convolve(out, "conv2", x, conv(model_.width, 2));
    phase.tokens = stack.positions;
    return add_positions(out, copied(out, "transpose", x, phase), phase);
  }

  [[nodiscard]] std::vector<BlockGroup> groups_of(const std::vector<Block>& blocks) const {
    std::vector<BlockGroup> groups;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const auto same = std::ranges::find_if(groups, [&](BlockGroup group) {
        return !written_out_ && blocks[group.first] == blocks[i];
      });
      if (same == groups.end()) {
        groups.push_back({i});
      } else {
        ++same->count;
      }
    }
    return groups;
  }

  TensorView blocks(const Stack& stack, const Phase& phase, const std::string& owner,
                    TensorView x) {
    writer(phase, owner).parameters("buckets", product({model_.relative_buckets, stack.heads}));
    for (const auto& [first, count] : groups_of(stack.blocks)) {
      const std::string name = concat("block", first + 1, '.');
      const Block& block = stack.blocks[first];
      LayerWriter out(shared_, model_,
                      {phase.prefix + name, owner + name, count, phase.steps, &block});
      x = write_block(out, model_, stack, block, phase, std::move(x));
    }
    return x;
  }

  void write_head(LayerWriter& out, const std::vector<HeadLayer>& head, const Phase& phase,
                  TensorView x) {
    Count in = model_.width;
    for (const HeadLayer& layer : head) {
      const Count rows = layer.all_tokens ? phase.rows() : phase.batch;
      const TensorView weights =
          layer.tied ? words()
                     : out.matrices(layer.name, {.in = in, .out = layer.width, .stays_wide = true});
      out.parameters(layer.name + ".bias", layer.width);
      const Gemm gemm{.m = rows, .n = layer.width, .k = in, .bias = true, .act = layer.act};
      x = out.add(layer.name, gemm, {rows_of(x, rows, in), weights});
      if (layer.norm) x = out.norm(layer.name + ".norm", x, rows, layer.width);
      in = layer.width;
    }
    shared_.graph.outputs.push_back(x.tensor);
  }

  const Model& model_;
  bool written_out_;
  SharedGraph shared_;
};

/// `phase` has the prompt.
void write_reply(ModelWriter& writer, const Stack& decoder, Phase phase, Count output_len) {
  // An encoder-decoder's prompt is the encoder's, and its decoder starts from one token.
  phase.capacity = phase.encoded ? output_len : sum({phase.tokens, output_len});
  phase.prefix = "prefill.";
  writer.decode(decoder, phase, false);
  if (output_len == 1) return;
  phase.prefix = "decode.";
  phase.cached = std::exchange(phase.tokens, 1);
  phase.steps = output_len - 1;
  writer.decode(decoder, phase, false);
}

}  // namespace

Graph request_graph(const Model& model, const Request& request) {
  ModelWriter writer(model, false);
  Phase phase{"decoder.", request.batch, request.input_len};
  phase.causal = true;
  if (model.encoder) {
    Phase encoding{"encoder.", request.batch, request.input_len};
    phase.encoded = writer.encode(*model.encoder, encoding);
    phase.encoded_tokens = encoding.tokens;
    phase.tokens = request.training ? request.output_len : 1;
  }
  if (model.decoder && request.training) {
    writer.decode(*model.decoder, phase, true);
  } else if (model.decoder) {
    write_reply(writer, *model.decoder, phase, request.output_len);
  }
  Graph graph = std::move(writer).finish();
  graph.batch = request.batch;
  graph.fixed_batch = false;
  graph.usual_runtime = "compiled";
  if (model.decoder && !request.training) graph.generation = {request.batch, request.output_len};
  return graph;
}

Graph single_pass_graph(const Model& model, const SinglePass& pass) {
  ModelWriter writer(model, true);
  Phase phase{"", pass.batch, pass.tokens, pass.cached};
  if (model.decoder) {
    phase.capacity = pass.cached;
    phase.causal = true;
    writer.decode(*model.decoder, phase, pass.all_logits);
  } else if (model.encoder) {
    writer.encode(*model.encoder, phase);
  }
  return std::move(writer).finish();
}

}  // namespace ridgebench::transformer
