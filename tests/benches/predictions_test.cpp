#include <gtest/gtest.h>

#include "backends/registry.hpp"
#include "benches/implementations.hpp"
#include "benches/runner.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench {
namespace {

/// Runs gemms at half of its peak, in f16 alone.
struct Accelerator final : Backend {
  explicit Accelerator(std::map<std::string, double> parameters)
      : Backend(with(std::move(parameters))) {}

  static Device with(std::map<std::string, double> parameters) {
    Device device{.name = "chip",
                  .description = {},
                  .provenance = Provenance::emulated,
                  .native_dtype = DType::f16,
                  .errors = {{DType::f16, "gemm", 0.07, 100, {}}}};
    parameters.insert({{"process_nm", 7},
                       {"dram_pj_per_byte", 40},
                       {"host_gflop_s", 1},
                       {"host_memory_gb_s", 1}});
    for (const auto& [key, value] : parameters)
      device.parameters.push_back({key, value, Basis::user, {}});
    return device;
  }

  std::vector<std::string> implementations(const Layer& /*layer*/) const override {
    return {"usual", "lossy"};
  }
  bool opt_in(const std::string& impl) const override { return impl == "lossy"; }
  std::optional<Roofs> roofs() const override {
    return Roofs{{{DType::f16, {4e12}}}, {{"dram", {1e12}}}, {}};
  }
  Answer prepare(const Request& request) const override {
    const double macs = real(counts_of(request.problem.layer()).macs);
    if (macs == 0 || request.problem.dtype() != DType::f16) return Refusal{"cannot"};
    return Prediction{.account = {request.impl},
                      .time = {macs / 1e12},
                      .residence = {},
                      .activity = Activity{.macs = macs}};
  }
};

constexpr auto kGemm = "gemm:m=100,n=100,k=100";

Record predicted(const char* layer, const std::map<std::string, double>& parameters,
                 const RunOptions& options = {}) {
  return Runner(std::make_shared<Accelerator>(parameters), options)
      .run(single_layer(parse_layer(layer)), 0)
      .at(0);
}

bool notes(const Record& record, const char* text) {
  return join(record.notes, "; ").find(text) != std::string::npos;
}

TEST(Predictions, HaveWattsFromActivityAndTheTdpBeside) {
  const std::map<std::string, double> watts{{"idle_w", 28}, {"busy_w", 40}, {"tdp_w", 75}};
  const Record modelled = predicted(kGemm, watts);
  EXPECT_EQ(modelled.power_basis, PowerBasis::activity);
  EXPECT_NEAR(*modelled.power_w, 40, 1e-9);
  EXPECT_DOUBLE_EQ(*modelled.tdp_ops_per_joule, 2e12 / 75);

  const Record given = predicted(kGemm, watts, {.tdp_w = 60});
  EXPECT_EQ(given.power_basis, PowerBasis::tdp);
  EXPECT_DOUBLE_EQ(*given.energy_j, 60e-6);

  const Record unknown = predicted(kGemm, {});
  EXPECT_FALSE(unknown.energy_j || unknown.power_basis || unknown.tdp_w);
  EXPECT_TRUE(notes(unknown, "--tdp"));
}

TEST(Predictions, BuiltInChipsSpanTheirPublishedWatts) {
  // Idle and busy, from Jouppi et al., ISCA 2017, and Google Cloud's minimum and maximum.
  for (const auto& [name, idle, busy] :
       {std::tuple{"tpu-v1", 28, 40}, {"tpu-v3", 123, 262}, {"tpu-v4", 90, 192}, {"k80", 25, 98}}) {
    const Runner runner(open_device(name), {});
    const auto watts = [&](const char* layer) {
      return runner.run(single_layer(parse_layer(layer)), 0).at(0).power_w.value_or(0);
    };
    EXPECT_NEAR(watts("gemm:m=8,n=8,k=8"), idle, 0.15 * idle) << name;
    EXPECT_NEAR(watts("gemm:m=8192,n=8192,k=8192"), busy, 0.15 * busy) << name;
  }
}

TEST(Predictions, CarryTheirErrorOrSayThatTheyHaveNone) {
  const Record gemm = predicted(kGemm, {});
  EXPECT_EQ(gemm.uncertainty, 0.07);
  EXPECT_FALSE(notes(gemm, "unvalidated"));
  const Record conv = predicted("conv:in=8,out=8,size=9x9,kernel=3", {});
  EXPECT_FALSE(conv.uncertainty);
  EXPECT_TRUE(notes(conv, "unvalidated"));
  const Record lossy = predicted(kGemm, {}, {.impl = "lossy"});
  EXPECT_FALSE(lossy.uncertainty);
  EXPECT_TRUE(notes(lossy, "unvalidated: lossy"));
}

TEST(Predictions, ARefusedLayerIsPricedOnTheHostUnlessTheDtypeIsLacking) {
  const Record refused = predicted("eltwise:size=1000", {{"tdp_w", 75}});
  EXPECT_EQ(refused.status, Status::unsupported);
  EXPECT_FALSE(refused.time_s || refused.energy_j);
  EXPECT_DOUBLE_EQ(*refused.host_time_s, real(refused.bytes) / 1e9);
  EXPECT_FALSE(predicted(kGemm, {}, {.dtype = DType::f64}).host_time_s);
}

TEST(Predictions, TakeAnImplementationOnlyIfItIsTheirs) {
  EXPECT_EQ(predicted(kGemm, {}).impl, "usual");
  EXPECT_EQ(predicted(kGemm, {}, {.impl = "lossy"}).impl, "lossy");
  EXPECT_EQ(chosen_implementations(Accelerator({}), parse_layer(kGemm), "onednn"),
            std::vector<std::string>{"usual"});
}

}  // namespace
}  // namespace ridgebench
