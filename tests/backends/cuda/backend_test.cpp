// What the back end says and chooses, on pretended machines.
#include <algorithm>

#include "backends/cuda/host/stopwatch.hpp"
#include "benches/ceilings.hpp"
#include "benches/runner.hpp"
#include "shim_gpu.hpp"
#include "tests/own_cache.hpp"

namespace ridgebench::cuda {
namespace {

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

/// With a cache folder of its own, which the tests share so that the roofs are measured once.
class Cuda : public ShimGpu {
 protected:
  static void SetUpTestSuite() { cache.emplace(); }
  static void TearDownTestSuite() { cache.reset(); }
  static inline std::optional<OwnCache> cache;
};

std::string why_unavailable(const std::string& name = "cuda") {
  return open_gpu(name)->unavailable().value_or("available");
}

Answer prepare(const char* layer, DType dtype, const char* impl, Cache cache = {1}) {
  return open_gpu()->prepare({Kernel(parse_layer(layer), {dtype}), cache, impl});
}

std::string refusal(const Answer& answer) {
  return std::holds_alternative<Refusal>(answer) ? std::get<Refusal>(answer).reason : "accepted";
}

std::unique_ptr<Launcher> launcher(Answer answer) {
  return std::get<std::unique_ptr<Launcher>>(std::move(answer));
}

std::vector<Record> run(const char* layer, RunOptions options = {}, const char* name = "cuda") {
  options.budget = {1e-3};
  Workload workload;
  workload.nodes.emplace_back().layer = parse_layer(layer);
  return Runner(open_gpu(name), options).run(workload, 0);
}

TEST_F(Cuda, SaysWhyItIsUnavailable) {
  EXPECT_EQ(why_unavailable("cuda:1"), "available");
  EXPECT_SAYS(why_unavailable("cuda:2"), "no GPU 2: this machine has 2");
  shim::machine() = {.driver_version = 0};
  EXPECT_EQ(why_unavailable(), "no NVIDIA driver is installed");
  EXPECT_EQ(open_gpu()->implementations(Gemm{}).back(), "cublas") << "so --impl is no usage error";
  shim::machine() = {.driver_version = 12040};
  EXPECT_SAYS(why_unavailable(), "too old: it supports CUDA 12.4, and this build uses 13.0");
  shim::machine() = {.gpus = 0};
  EXPECT_SAYS(why_unavailable(), "finds no GPU");
  shim::machine() = {.capability = 75, .has_kernels = false};
  EXPECT_SAYS(why_unavailable(), "RIDGEBENCH_CUDA_ARCHITECTURES=75");
}

TEST_F(Cuda, RefusesADtypeThatTheChipLacks) {
  shim::machine().capability = 75;
  EXPECT_SAYS(refusal(prepare("gemm:m=1,n=1,k=1", DType::bf16, "wmma")),
              "bf16 from compute capability 8.0");
  EXPECT_EQ(refusal(prepare("gemm:m=1,n=1,k=1", DType::int8, "wmma")), "accepted");
  shim::machine().capability = 70;
  EXPECT_SAYS(refusal(prepare("gemm:m=1,n=1,k=1", DType::int8, "wmma")), "7.2");
  EXPECT_SAYS(refusal(prepare("elastic:size=2x2x2", DType::int8, "simt")), "no int8");
}

TEST_F(Cuda, RefusesWhatItsMemoryCannotHoldBeforeItAllocates) {
  const std::size_t before = shim::counters().allocations;
  EXPECT_SAYS(refusal(prepare("gemm:m=1,n=8192,k=8192", DType::f16, "wmma")),
              "too large for the GPU's memory: it needs 128");
  EXPECT_SAYS(refusal(prepare("gemm:m=1,n=1024,k=1024", DType::f16, "wmma", {64})), "too large");
  EXPECT_EQ(shim::counters().allocations, before);
}

TEST_F(Cuda, RefusesWhenPaddingOrScratchRunsOutOfMemory) {
  shim::machine().memory_bytes = 100000;
  EXPECT_SAYS(refusal(prepare("gemm:m=10000,n=1,k=1", DType::f16, "wmma")), "out of memory");
}

TEST_F(Cuda, RefusesCountsPastItsIndices) {
  shim::machine().memory_bytes = std::size_t{1} << 40U;
  EXPECT_SAYS(refusal(prepare("gemm:m=3000000000,n=1,k=1", DType::f16, "wmma")), "32-bit");
}

TEST_F(Cuda, DoesNotBlameLaterLayersForAFault) {
  const auto gpu = open_gpu();
  const Request request{Kernel(Gemm{}, {DType::f16}), {1}, "wmma"};
  const auto running = launcher(gpu->prepare(request));
  shim::machine().faulted = true;
  EXPECT_THROW(running->run(1), std::runtime_error);
  EXPECT_SAYS(refusal(gpu->prepare(request)), "a fault in an earlier layer");
}

// The pretended clock charges by the block, so the largest tile wins.
TEST_F(Cuda, TunesOnceAndRemembers) {
  constexpr auto kLayer = "gemm:m=129,n=257,k=8";
  const auto kernels_to_prepare = [&] {
    const auto before = shim::counters().kernels;
    const auto tuned = launcher(prepare(kLayer, DType::f16, "wmma"));
    EXPECT_EQ(tuned->account().impl, "wmma:128x256");
    EXPECT_EQ(tuned->plans(), 4);
    return shim::counters().kernels - before;
  };
  EXPECT_GT(kernels_to_prepare(), 4 * 5);
  EXPECT_EQ(kernels_to_prepare(), 2) << "only the stopwatch's own";
  shim::machine().shared_bytes = 64 * 1024;
  EXPECT_EQ(launcher(prepare(kLayer, DType::f16, "wmma"))->account().impl, "wmma:64x64");
}

TEST_F(Cuda, SplitsTheDepthOnlyWhereTilesAreTooFew) {
  const auto plans = [](int sms) {
    shim::machine().sms = sms;
    const Request request{Kernel(Gemm{1, 256, 1024}, {DType::f32}), {1}, "simt", 0, 0};
    return launcher(open_gpu()->prepare(request))->plans();
  };
  EXPECT_EQ(plans(2), 1);
  EXPECT_EQ(plans(16), 2);
}

// Shared memory and threads would allow two blocks of 256 threads; 168 registers each allow one.
TEST_F(Cuda, SplitsFillOnlyTheBlocksThatRegistersAllow) {
  const auto split_plan = [](int registers) {
    shim::machine() = {.threads_per_sm = 2048, .registers = registers};
    const Request request{Kernel(Gemm{128, 256, 1024}, {DType::f32}), {1}, "simt", 0, 1};
    return launcher(open_gpu()->prepare(request))->account().impl;
  };
  EXPECT_EQ(split_plan(128), "simt:128x128/split4");
  EXPECT_EQ(split_plan(168), "simt:128x128/split2");
}

// One block of 256 threads covers a plane, and the last plan has the longest runs.
TEST_F(Cuda, AStencilsRunsFillWholeWavesOfResidentBlocks) {
  const auto longest_run = [](int registers) {
    shim::machine() = {.sms = 1, .threads_per_sm = 2048, .registers = registers};
    const Kernel kernel(parse_layer("stencil:shape=star,radius=1,size=120x2x2"), {});
    const int plans = launcher(open_gpu()->prepare({kernel, {1}, "simt", 0, 0}))->plans();
    return launcher(open_gpu()->prepare({kernel, {1}, "simt", 0, plans - 1}))->account().impl;
  };
  EXPECT_EQ(longest_run(80), "simt:stream/z40");
  EXPECT_EQ(longest_run(255), "simt:stream/z120");
}

TEST_F(Cuda, ProbesLaunchOneWaveOfTheBlocksThatRegistersAllow) {
  shim::machine() = {.threads_per_sm = 2048, .registers = 80};  // Three blocks of 256, not eight.
  const auto gpu = open_gpu();
  const double wave = shim::kLaunchSeconds + 3 * shim::machine().sms * shim::kBlockSeconds;
  int probes = 0;
  for (const Probe& probe : gpu->probes(0)) {
    if (probe.kernel != "wmma" && probe.kernel != "read") continue;
    EXPECT_NEAR(probe.prepare()(1).value, wave, 1e-7) << probe.roof;
    ++probes;
  }
  EXPECT_EQ(probes, 5);
  const auto curves = gpu->curves();
  EXPECT_EQ(std::ranges::find(curves, "occupancy", &Curve::study)->points.back().x, 768);
}

TEST_F(Cuda, FusedAttentionSkipsTheBlocksOfKeysThatTheMaskHides) {
  const auto mmas = [](bool causal, Count window = 0) {
    const Request request{
        Kernel(Attention{1, 2, 256, 256, 16, 1, causal, window}, {DType::f16}), {1}, "wmma"};
    const auto attention = launcher(open_gpu()->prepare(request));
    const auto before = shim::counters().mmas;
    attention->run(1);
    return shim::counters().mmas - before;
  };
  EXPECT_EQ(16 * mmas(true), 10 * mmas(false)) << "the lower triangle of 4 x 4 blocks";
  EXPECT_EQ(16 * mmas(true, 33), 7 * mmas(false)) << "its diagonal, and the blocks beside that";
}

TEST_F(Cuda, TuningLeavesAGridAsItWas) {
  for (const char* layer :
       {"stencil:shape=star,radius=1,size=20x3x5,steps=3,form=wave", "elastic:size=20x3x5"}) {
    shim::machine().sms = 1;
    const Record record = run(layer).at(0);
    EXPECT_TRUE(record.checked) << record.reason.value_or("");
  }
}

TEST_F(Cuda, TimeIsTheKernelsAlone) {
  for (const Cache cache : {Cache{0}, Cache{1}, Cache{3}}) {
    const Record record = run("gemm:m=3,n=5,k=7", {.cache = cache}).at(0);
    ASSERT_TRUE(record.checked) << record.reason.value_or("");
    EXPECT_NEAR(*record.time_s, shim::kLaunchSeconds + shim::kBlockSeconds, 1e-7);
  }
}

TEST_F(Cuda, AColdLaunchFindsItsInputCachedOnlyIfThatFits) {
  const auto kernels_to_evict = [](const char* layer) {
    const auto cold = launcher(prepare(layer, DType::f32, "simt", {0}));
    const auto before = shim::counters().kernels;
    cold->evict_weights();
    (void)cold->read(std::array{Count{0}});
    return shim::counters().kernels - before;
  };
  EXPECT_EQ(kernels_to_evict("eltwise:size=4096"), 2) << "the flush, and the input's 16 KiB";
  EXPECT_EQ(kernels_to_evict("eltwise:size=4097"), 1);
}

TEST_F(Cuda, ALayerThatFitsL2IsLabelledAsCached) {
  const Record small = run("eltwise:size=64", {.cache = {1}}).at(0);
  EXPECT_EQ(small.roof_level, "l2");
  EXPECT_EQ(small.cache, "warm");
  EXPECT_EQ(run("eltwise:size=8192", {.cache = {1}}).at(0).roof_level, "dram");
  EXPECT_EQ(run("gemm:m=1,n=8,k=8", {.cache = {0}}).at(0).roof_level, "dram");
}

TEST_F(Cuda, ASequenceIsOneGraphForEachCopyOfTheWeights) {
  const auto lstm =
      launcher(prepare("lstm:batch=2,input=3,hidden=4,steps=5", DType::f16, "wmma", {2}));
  const auto before = shim::counters().graph_launches;
  EXPECT_NEAR(lstm->run(3).value, 3 * (1 + 5) * (shim::kLaunchSeconds + shim::kBlockSeconds), 1e-6);
  EXPECT_EQ(shim::counters().graph_launches - before, 3);
}

TEST_F(Cuda, WorkThatWaitsForTheStreamIsStillTimed) {
  const Stream stream = make_stream();
  Stopwatch stopwatch(find_gpu(0), stream.get());
  const auto work = [&] {
    launch(empty_kernel(), 1, {}, stream.get());
    synchronise(stream.get());
  };
  stopwatch.time(1, work);
  EXPECT_TRUE(stopwatch.excludes_host());
  EXPECT_NEAR(stopwatch.time(5, work).value, 5 * (shim::kLaunchSeconds + shim::kBlockSeconds),
              1e-6);
  EXPECT_FALSE(stopwatch.excludes_host());
}

TEST_F(Cuda, NoticesThrottling) {
  EXPECT_TRUE(run("eltwise:size=5").at(0).notes.empty());
  shim::machine().clock_share = 0.5;
  const Record record = run("eltwise:size=5").at(0);
  EXPECT_EQ(record.status, Status::ok);
  EXPECT_NEAR(record.details.at("clock_share"), 0.5, 0.02);
  EXPECT_EQ(record.details.at("throttled_samples_dropped"), 3);
  EXPECT_SAYS(join(record.notes, "; "), "throttled");
}

TEST_F(Cuda, EnergyComesFromTheBoardsCounterWhenAskedFor) {
  EXPECT_EQ(run("eltwise:size=5").at(0).power_w, 300) << "the enforced limit";
  const Record metered = run("eltwise:size=5", {.energy_window = {0.5}}).at(0);
  EXPECT_EQ(metered.power_basis, PowerBasis::metered);
  EXPECT_EQ(metered.power_scope, PowerScope::board);
  EXPECT_NEAR(metered.power_w.value_or(0), 250, 100);
  EXPECT_SAYS(join(metered.notes, "; "), "updates of the counter");
  EXPECT_EQ(metered.details.at("sampled_power_w"), 250);

  const Record blind = run("eltwise:size=5", {.energy_window = {0.5}}, "cuda:1").at(0);
  EXPECT_EQ(blind.energy_j, std::nullopt);
  EXPECT_SAYS(join(blind.notes, "; "), "no energy counter");
}

TEST_F(Cuda, SumsInF16RunOnlyWhenAskedForAndReportTheirError) {
  constexpr auto kLayer = "gemm:m=9,n=9,k=255";
  const Record plain = run(kLayer).at(0);
  EXPECT_EQ(plain.impl, "wmma:64x64");
  const Record narrow = run(kLayer, {.impl = "wmma-f16acc"}).at(0);
  ASSERT_TRUE(narrow.checked);
  EXPECT_GT(narrow.details.at("max_abs_error"), 0x1p-10) << "more than one last rounding";
  EXPECT_TRUE(open_gpu()->opt_in("wmma-f16acc"));
}

TEST_F(Cuda, TheBandedStencilReportsItsErrorAndItsWaste) {
  const Record record =
      run("stencil:shape=star,radius=1,size=3x4x5", {.dtype = DType::f16, .impl = "wmma"}).at(0);
  EXPECT_GT(record.details.at("max_abs_error"), 0);
  EXPECT_EQ(record.details.at("issued_ops"), 60 * (3 + 1 + 1 + 2 + 2) * 16 * 2)
      << "bands of 16 MACs for each cell: of its own line, of those beside it in z, and in y";
}

TEST_F(Cuda, RoofsCoverEveryDtypeAndLevel) {
  const Ceilings ceilings = find_ceilings(*open_gpu(), 0);
  EXPECT_EQ(ceilings.roofs.compute.size(), 5);
  ASSERT_EQ(ceilings.roofs.levels.size(), 2);
  EXPECT_EQ(ceilings.roofs.levels[0].capacity_bytes, 16 * 1024);
  EXPECT_NEAR(ceilings.roofs.launch.value, shim::kLaunchSeconds + shim::kBlockSeconds, 1e-7);
  // One iteration of 32 warps, each with 8 MMAs of 4096 MACs, in four blocks.
  EXPECT_NEAR(ceilings.roofs.compute.at(DType::f16).value *
                  (shim::kLaunchSeconds + 4 * shim::kBlockSeconds),
              32 * 8 * 4096 * 2, 10);
}

TEST_F(Cuda, PeerLinksNeedASecondGpu) {
  shim::machine().memory_bytes = 1 << 20;
  const Characterisation two = characterise(*open_gpu());
  EXPECT_EQ(two.links.size(), 6);
  std::set<std::string> studies;
  for (const MeasuredCurve& curve : two.curves) {
    EXPECT_EQ(curve.reason, std::nullopt) << curve.series;
    EXPECT_GE(curve.y.size(), 3) << curve.series;
    studies.insert(curve.study);
  }
  EXPECT_EQ(studies, (std::set<std::string>{"link", "stride", "occupancy", "divergence"}));
  shim::machine().gpus = 1;
  EXPECT_EQ(std::ranges::count(open_gpu()->curves(), "link", &Curve::study), 4);
}

}  // namespace
}  // namespace ridgebench::cuda
