#include "benches/workload_runner.hpp"

#include <gtest/gtest.h>

#include "tests/benches/scripted.hpp"
#include "tests/own_cache.hpp"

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
  const Workload workload = single_layer(Gemm{});
  const WorkloadRunner runner(device, {.precision = 8, .budget = {1e-3}});
  return runner.for_workload(workload).run(workload, 0).at(0);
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
  const Record record = WorkloadRunner(device, {.budget = {1e-3}}).run(workload, 0).at(0);
  EXPECT_EQ(record.traffic_bytes, 3 * record.bytes);
}

}  // namespace
}  // namespace ridgebench
