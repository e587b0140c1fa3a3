#include <gtest/gtest.h>

#include <set>

#include "models/counts.hpp"
#include "tests/random_layers.hpp"

namespace ridgebench {
namespace {

Counts counts(const char* text) { return counts_of(parse_layer(text)); }

TEST(LayerText, RandomLayersSurviveARoundTrip) {
  testing::RandomLayers layers(1);
  for (int i = 0; i < 2000; ++i) {
    const Layer layer = layers.next();
    EXPECT_TRUE(parse_layer(to_text(layer)) == layer) << to_text(layer);
  }
}

TEST(LayerText, DefaultsAreLeftOutAndKeysComeInOneOrder) {
  EXPECT_EQ(
      to_text(parse_layer(" conv: kernel=3, size=8x9,out=4,in=2,pad=1x1,pad_end=1,stride=1,")),
      "conv:batch=1,in=2,out=4,size=8x9,kernel=3x3,pad=1");
}

TEST(LayerText, ErrorsNameTheCause) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"gemn:m=1,n=1,k=1", "Did you mean 'gemm'?"},
      {"lstm:input=1,hiden=2,steps=3", "Did you mean 'hidden'?"},
      {"gemm:m=1,n=1", "missing key 'k'"},
      {"gemm:m=1,n=1,k=1,m=2", "'m' is given twice"},
      {"gemm:m=0,n=1,k=1", "'m' must be at least 1, not 0"},
      {"gemm:m=1,n=-4,k=1", "'n' must be at least 1, not -4"},
      {"gemm:m=1.5,n=1,k=1", "whole number, not '1.5'"},
      {"gemm:m=1,n=1,k=1,act=rleu", "Did you mean 'relu'?"},
      {"gemm:m=4000000,n=4000000,k=4000000", "overflows"},
      {"gemm:m=99999999999999999999,n=1,k=1", "overflows"},
      {"conv:in=1,out=1,size=4x4,kernel=7,pad=1", "larger than its padded input of 6"},
      {"conv:in=1,out=1,size=5,kernel=3,dilation=3", "spans 7"},
      {"conv:in=6,out=8,size=4,kernel=1,groups=4", "groups=4 does not divide in=6"},
      {"conv:in=1,out=1,size=4x4,kernel=1x1x1", "'kernel' has 3 axes"},
      {"attention:heads=3,q=1,kv=1,dim=1,kv_heads=2", "does not divide heads=3"},
      {"elastic:size=4x4", "3 axes"},
  };
  for (const auto& [text, expected] : cases) {
    try {
      (void)parse_layer(text);
      ADD_FAILURE() << text << " was accepted";
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(expected), std::string::npos) << error.what();
    }
  }
}

TEST(Counts, AvoidTheFaultsOfOtherCounters) {
  EXPECT_EQ(counts("lstm:input=64,hidden=64,steps=100").macs, 3'276'800);
  EXPECT_EQ(counts("lstm:batch=3,input=10,hidden=20,steps=5").macs, 36'000);
  EXPECT_EQ(counts("deconv:in=3,out=1,size=2x2,kernel=2,stride=2").macs, 48);
  EXPECT_EQ(counts("gemm:m=1,n=512,k=784,bias=1").ops, 802'816);
  EXPECT_EQ(counts("gemm:m=4096,n=2304,k=768").macs, 7'247'757'312);
  const Counts shared = counts("gemm:m=2,n=3,k=5,batch=7,shared=b");
  EXPECT_EQ(std::tuple(shared.inputs, shared.weights, shared.outputs), std::tuple(70, 15, 42));
  EXPECT_EQ(counts("conv:in=2,out=4,size=9x20,kernel=3x5,stride=2x3").outputs, 4 * 4 * 6);
}

TEST(Counts, AResidualIsOneMoreInputOfTheOutputsSize) {
  const Counts gemm = counts_of(Gemm{.m = 2, .n = 3, .k = 5, .residual = true});
  EXPECT_EQ(std::tuple(gemm.inputs, gemm.weights, gemm.ops), std::tuple(10 + 6, 15, 60));
  auto conv = std::get<Conv>(parse_layer("conv:in=2,out=4,size=6x6,kernel=3"));
  conv.residual = true;
  EXPECT_EQ(counts_of(conv).inputs, 2 * 6 * 6 + 4 * 4 * 4);
}

TEST(Counts, AttentionCountsThePairsThatItsMaskLetsThrough) {
  for (Count kv = 1; kv <= 7; ++kv) {
    for (Count q = 1; q <= kv; ++q) {
      for (Count mask = 0; mask < 2 * (kv + 2); ++mask) {
        const Attention layer{2, 6, q, kv, 5, 3, mask % 2 == 1, mask / 2};
        Count pairs = 0;
        std::set<Count> read;
        for (Count query = kv - q; query < kv; ++query) {
          for (Count key = 0; key < kv; ++key) {
            const bool too_old = layer.window > 0 && query - key >= layer.window;
            if (too_old || (layer.causal && key > query)) continue;
            ++pairs;
            read.insert(key);
          }
        }
        const Counts counts = counts_of(parse_layer(to_text(layer)));
        EXPECT_EQ(counts.macs, 2 * pairs * 2 * 6 * 5) << to_text(layer);
        EXPECT_EQ(counts.inputs, (6 * q + 2 * std::ssize(read) * 3) * 2 * 5) << to_text(layer);
      }
    }
  }
}

TEST(Counts, StencilsFollowTheUsualConventions) {
  const auto per_cell = [](const std::string& layer) {
    const Counts all = counts((layer + "size=10x10x10,steps=2").c_str());
    return std::array{all.ops / 2000, 8 * (all.inputs + all.outputs) / 1000, all.macs};
  };
  using Three = std::array<Count, 3>;
  EXPECT_EQ(per_cell("stencil:shape=star,radius=1,"), (Three{8, 16, 0}));
  EXPECT_EQ(per_cell("stencil:shape=star,radius=3,"), (Three{22, 16, 0}));
  EXPECT_EQ(per_cell("stencil:shape=star,radius=4,form=wave,"), (Three{33, 32, 0}));
  EXPECT_EQ(per_cell("stencil:shape=box,radius=1,"), (Three{30, 16, 0}));
  EXPECT_EQ(per_cell("elastic:"), (Three{124, 168, 0}));
}

}  // namespace
}  // namespace ridgebench
