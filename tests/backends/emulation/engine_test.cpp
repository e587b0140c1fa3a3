#include <gtest/gtest.h>

#include "backends/emulation/emulator.hpp"
#include "backends/emulation/engine/fold.hpp"
#include "backends/emulation/engine/storage.hpp"
#include "models/reference.hpp"
#include "tests/backends/emulation/devices.hpp"
#include "tests/random_layers.hpp"

namespace ridgebench::emulation {
namespace {

Ticks unfolded(const ChipLayout& machine, const Program& program) {
  return schedule(machine, program, [](const Issue&) { return true; });
}

const ChipModel& model_of(const Backend& backend) {
  return dynamic_cast<const Emulator&>(backend).model();
}

const ChipLayout kTwoUnits{{"load", "compute"}, {}, 0};

Program pipeline(Count tiles, int slots,
                 Block body = {WaitFlag{1}, Instruction{0, 7}, SetFlag{0}, WaitFlag{0},
                               Instruction{1, 10}, SetFlag{1}}) {
  const CoreKernel kernel{{{0, 1, slots}, {1, 0, slots, true}},
                          {{{}, {Loop{{.count = tiles}, std::move(body)}}}}};
  return {{{}, {kernel}}};
}

TEST(Engine, TimesAPipelineAsOneWouldByHand) {
  for (const Count tiles : {1, 2, 3, 37}) {
    EXPECT_EQ(unfolded(kTwoUnits, pipeline(tiles, 1)), 17 * tiles);
    EXPECT_EQ(unfolded(kTwoUnits, pipeline(tiles, 2)), 7 + 10 * tiles);
    EXPECT_EQ(fold(kTwoUnits, pipeline(tiles, 1)), real(17 * tiles));
  }
  EXPECT_EQ(fold(kTwoUnits, pipeline(1'000'000'000'001, 2)), 7 + 10'000'000'000'010.0);
}

TEST(Engine, FlagsThatDoNotPairUpAreErrors) {
  for (const Block& body : {Block{WaitFlag{0}}, Block{SetFlag{0}}}) {
    EXPECT_THROW((void)fold(kTwoUnits, pipeline(5, 2, body)), ProgramError);
    EXPECT_THROW(unfolded(kTwoUnits, pipeline(5, 2, body)), ProgramError);
  }
}

TEST(Engine, FoldedTimeEqualsUnfolded) {
  for (const std::string& name : testing::emulated_devices()) {
    const auto backend = open_device(name);
    const DType dtype = backend->device().native_dtype;
    const ChipLayout& machine = model_of(*backend).targets.at(dtype).machine;
    testing::RandomLayers layers(name.size(), 30);
    for (int i = 0; i < 30; ++i) {
      const Request request{Kernel(layers.next(), {dtype})};
      const auto compiled = std::get<Compiled>(compile(model_of(*backend), request, false));
      EXPECT_EQ(real(unfolded(machine, compiled.program)), compiled.ticks)
          << name << ' ' << to_text(request.problem.layer());
    }
  }
}

/// Makes a unit's waits on a flag end at once, as if the flag were missing, but keeps its slots.
void ignore_flag(CoreKernel& kernel, int flag) { kernel.flags[flag].latency = -1'000'000; }

TEST(Engine, AUnitThatDoesNotWaitGivesAnErrorOrWrongValues) {
  const auto backend = open_device("ascend-910");
  const Request request{Kernel(parse_layer("gemm:m=300,n=200,k=2000,bias=1"), {DType::f16})};
  const ChipLayout& machine = model_of(*backend).targets.at(DType::f16).machine;
  const Expected expected = reference(request.problem);
  const auto sound = std::get<Compiled>(compile(model_of(*backend), request, true));
  ASSERT_EQ(find_mismatch(expected, run_for_values(sound, machine, expected.indices)),
            std::nullopt);

  const auto& flags = sound.program[0].kernels[0].flags;
  ASSERT_GE(flags.size(), 12U);
  for (int full = 0; full < std::ssize(flags); full += 2) {
    Compiled racing = sound;
    ignore_flag(racing.program[0].kernels[0], full);
    racing.ticks = fold(machine, racing.program);
    bool caught = true;
    try {
      caught =
          find_mismatch(expected, run_for_values(racing, machine, expected.indices)).has_value();
    } catch (const ProgramError& error) {
      EXPECT_NE(std::string(error.what()).find("data race"), std::string::npos) << error.what();
    }
    // A wait that the rest of the schedule makes needless saves no time either.
    EXPECT_TRUE(caught || racing.ticks >= sound.ticks)
        << machine.units[flags[full].from] << " to " << machine.units[flags[full].to];
  }
}

// A 32 x 48 matrix in blocks of 16 x 16, two down and three across.
TEST(Engine, FractalsLieAsDaVinciNamesThem) {
  const auto place = [](bool small_n, bool capital_n, Count row, Count column) {
    return Fractals{16, 16, small_n, capital_n, 32, 48}.place(row * 48 + column);
  };
  EXPECT_EQ(place(false, false, 1, 2), 16 + 2);  // zZ
  EXPECT_EQ(place(false, false, 17, 18), 4 * 256 + 16 + 2);
  EXPECT_EQ(place(true, false, 1, 34), 2 * 256 + 2 * 16 + 1);  // nZ
  EXPECT_EQ(place(false, true, 17, 2), 256 + 16 + 2);          // zN
  EXPECT_EQ(place(false, true, 1, 18), 2 * 256 + 16 + 2);
}

TEST(Engine, IntegersRoundToEvenAndSaturate) {
  const std::array values{0.25, 0.75, -0.25, -1.25, 63.7, 64.0, 1e9, -64.0, -1e9};
  const std::array stored{0.0, 1.0, 0.0, -1.0, 63.5, 63.5, 63.5, -64.0, -64.0};
  const Region region{kTwoUnits.off_core(), 0, values.size()};
  Storage storage(kTwoUnits, region.bytes);
  for (const Encoding format : {Encoding{Element::int8, 0.5}, Encoding{Element::uint8, 0.5, 128}}) {
    storage.write(region, format, [&](Count i) { return values[i]; });
    for (Count i = 0; i < region.bytes; ++i) EXPECT_EQ(storage.read(region, format, i), stored[i]);
  }
  EXPECT_EQ(storage.read(region, {Element::uint8}, 6), 255);
  EXPECT_EQ(storage.read(region, {Element::uint8}, 8), 0);
}

TEST(Engine, AProgramCannotUseMoreThanTheHardwareHas) {
  const auto backend = open_device("ascend-910");
  const Request request{Kernel(parse_layer("gemm:m=512,n=512,k=512"), {DType::f16})};
  const auto compiled = std::get<Compiled>(compile(model_of(*backend), request, true));
  for (std::size_t buffer = 0; buffer < 5; ++buffer) {
    ChipLayout smaller = model_of(*backend).targets.at(DType::f16).machine;
    smaller.buffers[buffer].bytes = 256;
    EXPECT_THROW((void)run_for_values(compiled, smaller, {}), ProgramError)
        << smaller.buffers[buffer].name;
  }
}

}  // namespace
}  // namespace ridgebench::emulation
