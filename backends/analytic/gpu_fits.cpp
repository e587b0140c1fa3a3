#include "backends/analytic/gpu_fits.hpp"

namespace ridgebench::analytic {
namespace {

constexpr Tunable kLaunch{"launch_us", "a kernel's start, and the gap to the next", 1, 12};
constexpr Tunable kTensor{"compute_efficiency", "the inner loop's share of the tensor cores' peak",
                          0.4, 1};
constexpr Tunable kFma{"fma_efficiency", "the inner loop's share of the plain lanes' peak", 0.4, 1};
constexpr Tunable kBandwidth{"bandwidth_efficiency", "a kernel's share of DRAM's rate", 0.5, 1};
constexpr Tunable kOverlap{"overlap_exponent", "1 adds compute and memory time; more overlaps them",
                           1, 12};
constexpr Tunable kRead{"sm_read_bytes_per_cycle", "what one SM draws from L2", 16, 128};
constexpr Tunable kWrite{"sm_write_bytes_per_cycle", "how fast one SM stores a finished tile", 4,
                         64};
constexpr Tunable kUsable{"l2_usable_share", "the share of L2 that keeps data without misses", 0.25,
                          1};
constexpr Tunable kDramLatency{"dram_latency_us", "what a miss adds, under load", 0.1, 2};
constexpr Tunable kStep{"recurrent_step_us", "cuDNN's time between steps", 0.1, 30};
constexpr Tunable kSetup{"recurrent_setup_us", "cuDNN's time for each sequence", 1, 200};

constexpr auto kL2Latency = "l2_latency_us";

/// Adds what a table of 16-bit GEMMs cannot show.
Fit beyond_gemms(Fit fit) {
  const Device v100{.name = "v100", .description = "", .figures = v100_fit().figures};
  const Device own{.name = "", .description = "", .figures = fit.figures};
  const double launches = own[kLaunch.key] / v100[kLaunch.key];
  constexpr auto kScaled = "as fitted on v100, in proportion to the launch cost";
  fit.figures.insert(fit.figures.end(),
                     {kFma.at(v100[kFma.key], Basis::assumed, "as fitted on v100"),
                      {kL2Latency, v100[kL2Latency], Basis::assumed, "as v100"},
                      kStep.at(v100[kStep.key] * launches, Basis::assumed, kScaled),
                      {kSetup.key, v100[kSetup.key] * launches, Basis::assumed, kScaled}});
  return fit;
}

}  // namespace

Fit v100_fit() {
  constexpr auto kTimings = "DeepBench's timings of a V100 (CUDA 10.1, cuDNN 7.6)";
  Fit fit{.figures = {kLaunch.fitted(5.25),
                      kTensor.fitted(0.881),
                      kFma.fitted(0.878),
                      kBandwidth.fitted(0.887),
                      kOverlap.fitted(3.26),
                      {kRead.key, 32, Basis::assumed, "one sector a cycle"},
                      kWrite.fitted(20.2),
                      kUsable.fitted(0.792),
                      {kL2Latency, 0.126, Basis::published,
                       "193 cycles, measured by Jia et al., arXiv:1804.06826"},
                      kDramLatency.fitted(0.685),
                      kStep.fitted(15.8),
                      kSetup.fitted(57.7)},
          .errors = {{DType::f16, "gemm", 0.0847, 17, kTimings},
                     {DType::f32, "gemm", 0.0533, 17, kTimings},
                     {DType::f16, "conv", 0.1295, 9, kTimings},
                     {DType::f32, "conv", 0.1454, 8, kTimings}}};
  const std::string pooled = concat(kTimings, "; lstm, gru and rnn together");
  for (const char* kind : {"lstm", "gru", "rnn"}) {
    fit.errors.push_back({DType::f16, kind, 0.1285, 8, pooled});
    fit.errors.push_back({DType::f32, kind, 0.1417, 8, pooled});
  }
  return fit;
}

Fit a100_fit() {
  constexpr auto kTimings = "aiconfigurator's timings of vLLM's bf16 GEMMs on an A100";
  return beyond_gemms(
      {.figures = {kLaunch.fitted(2.75), kTensor.fitted(1), kBandwidth.fitted(0.748),
                   kOverlap.fitted(3.63), kRead.fitted(41.3), kWrite.fitted(8.16),
                   kUsable.fitted(0.338), kDramLatency.fitted(0.826)},
       .errors = {{DType::bf16, "gemm", 0.0720, 194, kTimings}}});
}

Fit h100_fit() {
  constexpr auto kTimings = "aiconfigurator's timings of vLLM's bf16 GEMMs on an H100";
  return beyond_gemms(
      {.figures = {kLaunch.fitted(2.72), kTensor.fitted(0.927), kBandwidth.fitted(0.885),
                   kOverlap.fitted(5.11), kRead.fitted(64.2), kWrite.fitted(17),
                   kUsable.fitted(0.416), kDramLatency.fitted(0.505)},
       .errors = {{DType::bf16, "gemm", 0.0547, 211, kTimings}}});
}

}  // namespace ridgebench::analytic
