#include "benches/evaluate.hpp"

#include <gtest/gtest.h>

#include "backends/registry.hpp"
#include "compiler/compile.hpp"
#include "models/catalog.hpp"
#include "tests/benches/scripted.hpp"
#include "tests/own_cache.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench {
namespace {

/// A real device whose peak is higher in int8 than in f32, where a layer takes 10 µs.
class TwoDTypes final : public Backend {
 public:
  TwoDTypes() : Backend({.name = "two", .description = "a test's"}) {
    device_.roof_probes.push_back(steady_probe(Probe::Kind::compute, "int8", 4e6, 1e-3));
  }
  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const override {
    return device_.implementations(layer);
  }
  [[nodiscard]] std::vector<Probe> probes(int threads) const override {
    return device_.probes(threads);
  }
  [[nodiscard]] Answer prepare(const Request& request) const override {
    const bool narrow = request.problem.dtype() == DType::int8;
    if (narrow && in_int8 == Status::unsupported) return Refusal{"no kernel"};
    if (narrow && in_int8 == Status::failed) throw std::runtime_error("wrong values");
    device_.time_of = [time = narrow ? int8_s : 1e-5](std::size_t /*launcher*/) { return time; };
    return device_.prepare(request);
  }

  double int8_s = 1e-5;
  Status in_int8 = Status::ok;

 private:
  mutable Scripted device_;
};

Record at_8_bits(double int8_s, Status in_int8 = Status::ok) {
  const OwnCache cache;
  const auto device = std::make_shared<TwoDTypes>();
  device->int8_s = int8_s;
  device->in_int8 = in_int8;
  const Runner runner(device, {.precision = 8, .budget = {1e-3}});
  return evaluate(compile(graph_of(Gemm{}), {}), runner).records.at(0);
}

TEST(Precision, ARealDeviceLeavesItsHighestPeakOnlyForAClearGain) {
  EXPECT_EQ(at_8_bits(1.05e-5).dtype, DType::int8);
  const Record record = at_8_bits(2e-5);
  EXPECT_EQ(record.dtype, DType::f32);
  EXPECT_NEAR(record.time_s.value_or(0), 1e-5, 1e-12);
  EXPECT_EQ(record.asked_bits, 8);
}

TEST(Precision, AWiderDtypeStandsInForARefusalButHidesNoFailure) {
  EXPECT_EQ(at_8_bits(1e-6, Status::unsupported).status, Status::ok);
  EXPECT_EQ(at_8_bits(1e-6, Status::failed).status, Status::failed);
}

TEST(Traffic, ARealKernelsFusedSweepsReachItsRoof) {
  const OwnCache cache;
  const auto device = std::make_shared<Scripted>();
  device->details = {{"fused_sweeps", 4}};
  const Workload workload = single_layer(parse_layer("stencil:shape=star,radius=1,size=8,steps=9"));
  const Record record = Runner(device, {.budget = {1e-3}}).run(workload, 0).at(0);
  EXPECT_EQ(record.traffic_bytes, 3 * record.bytes);
}

TEST(Evaluate, TheTotalIsTheRecordsSumAndAPartIsIncomplete) {
  const Plan plan = compile(find_graphs("mlp")[0], {}, {Pass::training, 2});
  const Runner runner(open_device("v100"), {});
  const auto [records, total] = evaluate(plan, runner);
  ASSERT_EQ(records.size(), plan.nodes.size());
  double seconds = 0;
  for (const Record& record : records) seconds += record.time_s.value_or(0);
  EXPECT_DOUBLE_EQ(total.value_or(Total{}).time_s.value_or(0), seconds);
  EXPECT_EQ(total.value_or(Total{}).macs, 2 * plan.macs);

  const Evaluation part = evaluate(plan, runner, {.only = {{3, 1}}});
  ASSERT_EQ(part.records.size(), 2U);
  EXPECT_EQ(part.records[0].time_s, records[1].time_s);
  EXPECT_TRUE(part.total && !part.total->complete);
}

TEST(Formats, AModelReadsNarrowWeightsSoonerAndARealDeviceRefusesThem) {
  const Layer layer = parse_layer("gemm:m=1,n=16384,k=16384");
  const Request narrow{{layer, {.math = DType::f16, .weights = DType::int8}}};
  const auto gpu = open_device("a100");
  const double ratio = std::get<Prediction>(gpu->answer(narrow)).time.value /
                       std::get<Prediction>(gpu->answer({{layer, {DType::f16}}})).time.value;
  EXPECT_GT(ratio, 0.5);
  EXPECT_LT(ratio, 0.8);
  EXPECT_EQ(std::get<Refusal>(TwoDTypes().answer(narrow)).reason, "two needs every operand in f16");
}

}  // namespace
}  // namespace ridgebench
