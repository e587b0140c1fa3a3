#pragma once
#include <gtest/gtest.h>

#include <thread>

#include "backends/backend.hpp"
#include "models/reference.hpp"

namespace ridgebench {

inline Probe steady_probe(Probe::Kind kind, const char* roof, double work, double seconds) {
  return {kind, roof, "steady", work, 0, [seconds] {
            return Probe::Timer(
                [seconds](Count launches) { return Seconds{seconds * real(launches)}; });
          }};
}

/// A real device with a noise probe, whose launchers give right answers on a clock of their own.
class Scripted final : public Backend {
 public:
  explicit Scripted(std::vector<Parameter> parameters = {})
      : Backend(
            {.name = "scripted", .description = "a test's", .parameters = std::move(parameters)}) {
    roof_probes[1].detects_noise = true;
  }

  [[nodiscard]] std::vector<std::string> implementations(const Layer& /*layer*/) const override {
    return {"script"};
  }
  [[nodiscard]] Answer prepare(const Request& request) const override {
    prepared.push_back(request.problem.output().elements);
    return std::make_unique<Kernel>(*this, request.problem, time_of(prepared.size()));
  }
  [[nodiscard]] std::vector<Probe> probes(int /*threads*/) const override { return roof_probes; }

  /// 1 Gop/s, 1 TB/s and 1 ns.
  std::vector<Probe> roof_probes{steady_probe(Probe::Kind::compute, "f32", 1e6, 1e-3),
                                 steady_probe(Probe::Kind::bandwidth, "dram", 1e9, 1e-3),
                                 steady_probe(Probe::Kind::launch, "launch", 0, 1e-9)};
  std::function<double(std::size_t)> time_of = [](std::size_t /*launcher*/) { return 1e-5; };
  std::function<std::optional<double>()> joules = [] { return std::nullopt; };
  double sustained_slowdown = 1;
  std::optional<double> watts;
  std::optional<double> clock_share;
  std::map<std::string, double> details;
  mutable std::vector<Count> prepared;
  mutable int alive = 0;

 private:
  struct Kernel final : Launcher {
    Kernel(const Scripted& device, Problem problem, double time)
        : device(&device), problem(std::move(problem)), time(time) {
      EXPECT_EQ(++device.alive, 1);
    }
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;
    ~Kernel() override { --device->alive; }
    Seconds run(Count launches) override { return {time * real(launches)}; }
    Seconds sustain(Count launches) override {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      return {run(launches).value * device->sustained_slowdown};
    }
    void evict_weights() override {}
    std::vector<double> read(std::span<const Count> /*indices*/) override {
      return reference(problem).values;
    }
    [[nodiscard]] Account account() const override { return {"script", {}, device->details}; }
    std::optional<double> joules() override { return device->joules(); }
    std::optional<double> watts() override { return device->watts; }
    [[nodiscard]] std::optional<double> clock_share() const override { return device->clock_share; }
    const Scripted* device;
    Problem problem;
    double time;
  };
};

inline bool says(const std::vector<std::string>& notes, const char* text) {
  return join(notes, "; ").find(text) != std::string::npos;
}

}  // namespace ridgebench
