// The fused attention kernel, on every emulated device.
#include <gtest/gtest.h>

#include <random>

#include "backends/emulation/emulator.hpp"
#include "backends/emulation/engine/schedule.hpp"
#include "benches/verify.hpp"
#include "tests/backends/emulation/devices.hpp"

namespace ridgebench::emulation {
namespace {

using testing::emulated_devices;
using testing::run;

/// Decoding steps, chunks of a prompt and whole prompts, with every kind of mask.
class RandomAttention {
 public:
  RandomAttention(unsigned seed, Count most_q, Count most_kv, Count most_dim)
      : random_(seed), most_q_(most_q), most_kv_(most_kv), most_dim_(most_dim) {}

  Attention next() {
    Attention layer{.batch = up_to(2), .dim = up_to(most_dim_), .kv_heads = up_to(2)};
    layer.heads = layer.kv_heads * up_to(3);
    const Count kind = up_to(3);
    layer.q = up_to(kind == 1 ? 2 : most_q_);
    layer.kv = layer.q + (kind == 3 ? 0 : up_to(kind == 1 ? most_kv_ : most_q_));
    layer.causal = up_to(3) > 1;
    layer.window = up_to(2) == 1 ? up_to(layer.kv + 2) : 0;
    return layer;
  }

 private:
  Count up_to(Count most) { return 1 + static_cast<Count>(random_() % most); }

  std::mt19937 random_;
  Count most_q_, most_kv_, most_dim_;
};

/// Checks every output in each dtype, and returns how many layers had their keys split.
int expect_right_attention(const Backend& backend, RandomAttention layers, int count) {
  int split = 0;
  const Roofs roofs = backend.roofs().value();
  for (const auto& [dtype, peak] : roofs.compute) {
    for (int i = 0; has_arrays(dtype) && i < count; ++i) {
      const Attention layer = layers.next();
      const auto prediction = std::get<Prediction>(backend.answer({Kernel(layer, {dtype})}));
      split += prediction.account.impl.ends_with("flash-split") ? 1 : 0;
      for (const Verification& result : verify(backend, layer, dtype)) {
        const std::string reason = result.reason.value_or("");
        if (reason.find("runs int8 layers") != std::string::npos) continue;
        EXPECT_EQ(result.status, Status::ok) << result.device << ' ' << result.impl << ' ' << dtype
                                             << ' ' << result.layer << ": " << reason;
      }
    }
  }
  return split;
}

const ChipModel& chip_of(const Backend& backend) {
  return dynamic_cast<const Emulator&>(backend).model();
}

Compiled compiled_for(const Backend& backend, const Request& request) {
  return std::get<Compiled>(compile(chip_of(backend), request, false));
}

double seconds(const std::string& device, const Attention& layer) {
  const Record record = run(device, to_text(layer));
  EXPECT_EQ(record.status, Status::ok) << device << ' ' << record.reason.value_or("");
  return record.time_s.value_or(0);
}

TEST(FusedAttention, AgreesWithTheReferenceInEveryDtype) {
  unsigned seed = 0;
  for (const std::string& name : emulated_devices())
    expect_right_attention(*open_device(name), {++seed, 40, 900, 24}, 4);
}

TEST(FusedAttention, AgreesWithTheReferenceWhenTheKeysAreSplit) {
  // With many cores and a short launch, splitting pays even for few keys.
  for (const char* name : {"tpu-v5p", "ascend-910", "ascend-910b"}) {
    const auto backend = open_device(name, "wide", {{"cores", 24}, {"launch_us", 0.01}});
    EXPECT_GE(expect_right_attention(*backend, {4, 5, 3000, 12}, 6), 3) << name;
  }
}

TEST(FusedAttention, AgreesWithTheReferenceOverManyBlocksAndSlices) {
  const testing::Changes first{
      {"array_side", 8}, {"unified_buffer_mib", 0.004}, {"accumulators_mib", 0.004}};
  expect_right_attention(*open_device("tpu-v1", "small", first), {1, 40, 100, 20}, 6);
  expect_right_attention(*open_device("tpu-v3", "small", {{"attention_block", 7}}),
                         {2, 40, 400, 12}, 5);
  const testing::Changes ascend{{"cores", 5},   {"attention_block", 16},
                                {"l0a_kib", 2}, {"l0b_kib", 2},
                                {"l0c_kib", 2}, {"unified_buffer_kib", 24}};
  for (const char* name : {"ascend-910", "ascend-910b"})
    expect_right_attention(*open_device(name, "small", ascend), {3, 70, 400, 50}, 5);
}

TEST(FusedAttention, FoldedTimeEqualsUnfolded) {
  for (const char* name : {"tpu-v1", "tpu-v4", "ascend-310", "ascend-910b"}) {
    const auto backend = open_device(name);
    const DType dtype = backend->device().native_dtype;
    RandomAttention layers(5, 6000, 100'000, 200);
    for (int i = 0; i < 5; ++i) {
      const Request request{Kernel(layers.next(), {dtype})};
      const auto compiled = compiled_for(*backend, request);
      const Ticks unfolded = schedule(chip_of(*backend).targets.at(dtype).machine, compiled.program,
                                      [](const Issue&) { return true; });
      EXPECT_EQ(real(unfolded), compiled.ticks) << name << ' ' << to_text(request.problem.layer());
    }
  }
}

TEST(FusedAttention, WritesNoScoresToMemory) {
  // With so narrow a head the scores outweigh the keys, even if each block of rows reads them all.
  const Attention layer{.heads = 4, .q = 16384, .kv = 16384, .dim = 8, .kv_heads = 4};
  const double written_and_read = 2 * real(layer.heads * layer.q * layer.kv);  // In a byte each.
  for (const std::string& name : emulated_devices()) {
    const auto backend = open_device(name);
    const Request request{Kernel(layer, {backend->device().native_dtype})};
    const auto details = std::get<Prediction>(backend->answer(request)).account.details;
    EXPECT_LT(details.at("bytes_dram") + details.at("bytes_host"), written_and_read) << name;
    EXPECT_LE(compiled_for(*backend, request).off_core_bytes, request.kernel.bytes()) << name;
  }
}

TEST(FusedAttention, ALongPromptCostsThePairsThatItsMaskLeaves) {
  for (const std::string& name : emulated_devices()) {
    Attention layer{.heads = 32, .q = 32768, .kv = 32768, .dim = 128, .kv_heads = 8};
    const auto macs = [&] { return testing::run(name, to_text(layer)).details.at("issued_macs"); };
    const double all_macs = macs();
    const double all = seconds(name, layer);
    layer.causal = true;
    EXPECT_NEAR(seconds(name, layer) / all, 0.54, 0.04) << name;
    layer.window = 4096;
    // It leaves 12% of the pairs. Its keys may also fit a cache that all of them overflow.
    EXPECT_NEAR(macs() / all_macs, 0.13, 0.04) << name;
    EXPECT_LT(seconds(name, layer) / all, 0.17) << name;
  }
}

TEST(FusedAttention, AGroupsHeadsReadTheirKeysOnce) {
  for (const char* name : {"tpu-v1", "tpu-v4", "ascend-310", "ascend-910b"}) {
    Attention step{.batch = 96, .heads = 1, .q = 1, .kv = 8192, .dim = 256, .kv_heads = 1};
    const double single = seconds(name, step);
    step.heads = 4;
    EXPECT_LT(seconds(name, step), 1.1 * single) << name;
  }
}

TEST(FusedAttention, OneHeadsKeysAreSplitAmongTheCoresInDecoding) {
  const Attention step{.heads = 8, .q = 1, .kv = 262'144, .dim = 128, .kv_heads = 1};
  for (const auto& [name, cores] : {std::pair{"tpu-v4", 2.0}, {"ascend-910b", 24.0}}) {
    const double alone = run(name, to_text(step), {{"cores", 1}}).time_s.value();
    EXPECT_LT(seconds(name, step), alone / std::sqrt(cores)) << name;
  }
}

TEST(FusedAttention, TheV6esSlowKernelIsTheLibrarysAndNotTheChips) {
  const testing::Changes tuned{
      {"attention_step_ns", 1}, {"attention_softmax_passes", 2.5}, {"attention_block", 1024}};
  const auto share_of_roof = [](const char* layer, const testing::Changes& changes) {
    return run("tpu-v6e", layer, changes).roof_fraction.value();
  };
  // A head of 128 fills half of an MXU.
  const char* prompt = "attention:heads=8,q=8192,kv=8192,dim=128";
  EXPECT_LT(share_of_roof(prompt, {}), 0.25);
  EXPECT_GT(share_of_roof(prompt, tuned), 0.4);
  const char* step = "attention:batch=16,heads=8,q=1,kv=8192,dim=128";
  EXPECT_LT(share_of_roof(step, {}), 0.3);
  EXPECT_GT(share_of_roof(step, tuned), 0.8);
}

TEST(FusedAttention, ANarrowCacheIsReadInItsOwnWidth) {
  const Attention step{.batch = 64, .heads = 32, .q = 1, .kv = 4096, .dim = 128, .kv_heads = 8};
  for (const char* name : {"tpu-v4", "tpu-v6e", "ascend-310", "ascend-910b"}) {
    const Kernel kernel(step, {DType::f16, DType::f16, DType::f16, DType::fp8});
    const auto found = std::get<Prediction>(open_device(name)->answer({kernel}));
    EXPECT_NEAR(found.account.details.at("bytes_dram") / (64.0 * 8 * 4096 * 128 * 2), 1, 0.02)
        << name;
  }
}

}  // namespace
}  // namespace ridgebench::emulation
