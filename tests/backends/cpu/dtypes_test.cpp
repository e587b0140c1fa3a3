#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "backends/cpu/kernels.hpp"
#include "backends/cpu/onednn/layers.hpp"
#include "backends/registry.hpp"
#include "benches/check.hpp"
#include "benches/verify.hpp"
#include "compiler/compile.hpp"
#include "models/catalog.hpp"
#include "tests/random_layers.hpp"

namespace ridgebench {
namespace {

class CpuDtypes : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cpu::onednn_lacks(DType::f32)) GTEST_SKIP() << "this build has no oneDNN";
  }

  /// The awkward neural layers, and so many random layers less their grids.
  static std::vector<Layer> layers(int random, unsigned seed) {
    std::vector<Layer> all = awkward_layers();
    testing::RandomLayers source(seed);
    for (int i = 0; i < random; ++i) all.push_back(source.next());
    std::erase_if(all, is_grid);
    return all;
  }

  static Account account_of(const std::string& layer, DType dtype) {
    const Answer answer = open_device("cpu")->prepare({Kernel(parse_layer(layer), {dtype}), {1}});
    return std::get<std::unique_ptr<Launcher>>(answer)->account();
  }
};

// Inputs and weights span [-127, 127], where a plain u8 x s8 product saturates without VNNI.
TEST_F(CpuDtypes, Int8IsRightInEveryPlan) {
  const auto cpu = open_device("cpu");
  for (const Layer& layer : layers(300, 5)) {
    for (const auto& result : verify(*cpu, layer, DType::int8)) {
      EXPECT_EQ(result.status, Status::ok) << result.layer << ": " << result.reason.value_or("");
    }
  }
}

// This passes the back end's refusal by, so a processor without them still runs their storage and
// conversions, and one with them its own kernels.
TEST_F(CpuDtypes, SixteenBitLayersAreRight) {
  for (const DType dtype : {DType::bf16, DType::f16}) {
    for (const Layer& layer : layers(50, 6)) {
      const Request request{Kernel(layer, {dtype}), {1}, "", 1, 0};
      const Answer answer = std::visit(
          Overloaded{[&](const Embedding& kind) { return cpu::prepare_embedding(kind, request); },
                     [](const Stencil&) { return Answer(); },
                     [](const Elastic&) { return Answer(); },
                     [](const AllReduce&) { return Answer(); },
                     [&](const auto& kind) { return cpu::prepare_with_onednn(kind, request); }},
          layer);
      const auto* refusal = std::get_if<Refusal>(&answer);
      ASSERT_EQ(refusal, nullptr) << to_text(layer) << ": " << refusal->reason;
      Launcher& launcher = *std::get<std::unique_ptr<Launcher>>(answer);
      launcher.run(1);
      const Expected expected = allowing_for(launcher, request.problem, reference(request.problem));
      EXPECT_EQ(find_mismatch(expected, launcher.read(expected.indices)), std::nullopt)
          << dtype << ' ' << to_text(layer);
    }
  }
}

/// The layer with `residual` set, if its kind has that.
std::optional<Layer> with_residual(Layer layer) {
  if (auto* gemm = std::get_if<Gemm>(&layer)) {
    gemm->residual = true;
  } else if (auto* conv = std::get_if<Conv>(&layer)) {
    conv->residual = true;
  } else {
    return std::nullopt;
  }
  return layer;
}

// It is added in place, so a second launch is right only if the residual was put back.
TEST_F(CpuDtypes, AResidualIsAddedInEveryPlan) {
  const auto cpu = open_device("cpu");
  int checked = 0;
  for (const Layer& plain : layers(40, 7)) {
    const auto layer = with_residual(plain);
    EXPECT_EQ(cpu->adds_residuals({plain, {DType::f32}}), layer.has_value()) << to_text(plain);
    EXPECT_FALSE(cpu->adds_residuals({plain, {DType::f64}}));
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::int8}) {
      if (!layer || !cpu->adds_residuals({*layer, {dtype}})) continue;
      const Expected expected = reference(Problem(*layer, dtype));
      for (int plan = 0, plans = 1; plan < plans; ++plan, ++checked) {
        const Request request{Kernel(*layer, {dtype}), {1}, "", 1, plan};
        const Answer answer = cpu->prepare(request);
        Launcher& launcher = *std::get<std::unique_ptr<Launcher>>(answer);
        plans = launcher.plans();
        launcher.run(2);
        EXPECT_EQ(find_mismatch(allowing_for(launcher, request.problem, expected),
                                launcher.read(expected.indices)),
                  std::nullopt)
            << dtype << ' ' << to_text(plain) << ' ' << launcher.account().impl;
        EXPECT_EQ(launcher.account().impl.find("ref"), std::string::npos) << to_text(plain);
      }
    }
  }
  EXPECT_GT(checked, 50);
}

TEST_F(CpuDtypes, ADtypeEitherRunsAndHasARoofOrIsRefusedByName) {
  const auto cpu = open_device("cpu");
  const auto probes = cpu->probes(1);
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::int8}) {
    const Answer answer = cpu->prepare({Kernel(Gemm{4, 4, 4}, {dtype})});
    const auto* refusal = std::get_if<Refusal>(&answer);
    EXPECT_EQ(refusal == nullptr, std::ranges::count(probes, concat(dtype), &Probe::roof) > 0);
    if (refusal != nullptr) {
      EXPECT_NE(refusal->reason.find(concat("has no ", dtype, " arithmetic")), std::string::npos);
    }
  }
}

// Else autotuning would time one kernel, and a layer that is not cached would get another.
TEST_F(CpuDtypes, APlanHasItsOwnKernelWhateverRanBefore) {
  const auto cpu = open_device("cpu");
  const auto impl = [&](int plan) {
    const Layer layer = parse_layer("conv:in=32,out=48,size=9x9,kernel=1");
    const Answer answer = cpu->prepare({Kernel(layer, {DType::f32}), {1}, "", 1, plan});
    return std::get<std::unique_ptr<Launcher>>(answer)->account().impl;
  };
  const std::string first = impl(0);
  const std::string second = impl(1);
  EXPECT_NE(first, second);
  EXPECT_EQ(impl(0), first);
  EXPECT_EQ(impl(1), second);
}

TEST_F(CpuDtypes, FallBacksAreNamed) {
  const Account widened = account_of("norm:op=softmax,rows=3,width=9", DType::int8);
  EXPECT_TRUE(widened.impl.starts_with("onednn:in-f32+")) << widened.impl;
  EXPECT_NE(widened.notes.at(0).find("runs in f32"), std::string::npos);
  // No kernel of oneDNN's takes so wide a window.
  const Account slow = account_of("norm:op=lrn,rows=3,width=3,window=41", DType::f32);
  ASSERT_EQ(slow.notes.size(), 1) << slow.impl;
  EXPECT_NE(slow.notes[0].find("reference code"), std::string::npos);
  EXPECT_TRUE(account_of("gemm:m=64,n=64,k=64", DType::f32).notes.empty());
}

/// The layer with at most so many rows and columns, since those only repeat a kernel's work.
Layer shortened(Layer layer) {
  constexpr Count kMost = 512;
  const auto shorten = [](Count& size) { size = size > kMost ? kMost + size % 64 : size; };
  std::visit(Overloaded{[&](Gemm& gemm) {
                          for (Count* size : {&gemm.m, &gemm.n, &gemm.k}) shorten(*size);
                        },
                        [](Conv& conv) { conv.batch = std::min<Count>(conv.batch, 2); },
                        [&](Recurrent& rnn) {
                          rnn.steps = std::min<Count>(rnn.steps, 2);
                          for (Count* size : {&rnn.input, &rnn.hidden, &rnn.state}) shorten(*size);
                        },
                        [](auto& /*other*/) {}},
             layer);
  return layer;
}

TEST_F(CpuDtypes, NoLayerOfTheCatalogReachesAReferenceKernel) {
  const auto cpu = open_device("cpu");
  std::set<std::string> layers;
  for (const CatalogEntry& entry : catalog()) {
    const Plan plan = compile(entry.build(1), {});
    for (const PlanNode& node : plan.nodes) {
      if (cpu->implementations(node.layer).back() != "onednn") continue;
      layers.insert(to_text(shortened(node.layer)));
    }
  }
  EXPECT_GT(layers.size(), 100);
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::int8}) {
    if (cpu::onednn_lacks(dtype)) continue;
    for (const std::string& layer : layers) {
      const Answer answer =
          cpu->prepare({Kernel(parse_layer(layer), {dtype}), {1}, "onednn", 0, 0});
      const std::string impl = std::get<std::unique_ptr<Launcher>>(answer)->account().impl;
      EXPECT_EQ(impl.find("ref"), std::string::npos) << layer << ' ' << dtype << ' ' << impl;
    }
  }
}

TEST_F(CpuDtypes, ThePaddingShareCountsTheTapsOutsideTheImage) {
  const auto share = [](const std::string& layer) {
    return account_of(layer, DType::f32).details["skipped_ops_share"];
  };
  EXPECT_NEAR(share("conv:in=8,out=8,size=7x7,kernel=3,pad=1"), 1 - 19.0 * 19 / (21 * 21), 1e-12);
  // Outputs start at cells -2, 0, 2 and 4 of five, and have two, three, two and one taps inside.
  EXPECT_NEAR(share("conv:in=2,out=2,size=5,kernel=3,stride=2,dilation=2,pad=2,pad_end=4"),
              1 - 8.0 / 12, 1e-12);
  EXPECT_NEAR(share("deconv:in=2,out=2,size=4,kernel=4,stride=2,pad=1"), 2.0 / 16, 1e-12);
  EXPECT_EQ(share("conv:in=8,out=8,size=7x7,kernel=3"), 0);
}

}  // namespace
}  // namespace ridgebench
