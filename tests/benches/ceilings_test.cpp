// The roofs, and the cache folder that keeps them.
#include "benches/ceilings.hpp"

#include <atomic>
#include <fstream>

#include "benches/runner.hpp"
#include "tests/benches/scripted.hpp"
#include "tests/own_cache.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench {
namespace {

namespace fs = std::filesystem;
using enum Probe::Kind;

class Cached : public ::testing::Test {
  OwnCache cache_;
};

std::string contents(const fs::path& path) { return concat(std::ifstream(path).rdbuf()); }

TEST_F(Cached, AnyCutOrChangedByteLosesTheEntry) {
  const CacheEntry entry("kind", "key");
  EXPECT_EQ(entry.load(), std::nullopt);
  entry.store("1.5e-06\n7");
  ASSERT_EQ(entry.load(), "1.5e-06\n7");
  const std::string whole = contents(entry.path());
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& damaged : {whole.substr(0, at), changed}) {
      std::ofstream(entry.path()) << damaged;
      EXPECT_EQ(entry.load(), std::nullopt) << damaged;
    }
  }
}

TEST_F(Cached, AnotherKeysFileIsNotTaken) {
  const CacheEntry mine("kind", "this machine");
  const CacheEntry other("kind", "that machine");
  other.store("5");
  fs::copy_file(other.path(), mine.path());
  EXPECT_EQ(mine.load(), std::nullopt);
}

TEST_F(Cached, APlaceThatCannotBeWrittenOnlyLosesTheEntry) {
  std::ofstream(cache_folder() / "file") << "in the way";
  const CacheEntry below_a_file("file", "key");
  const CacheEntry a_folder("kind", "key");
  fs::create_directories(a_folder.path());
  for (const CacheEntry& entry : {below_a_file, a_folder, CacheEntry()}) {
    entry.store("5");
    EXPECT_EQ(entry.load(), std::nullopt);
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(cache_folder() / "kind"), {}), 1) << "no draft";
}

TEST_F(Cached, AReaderSeesOneWritersWholeText) {
  const CacheEntry entry("kind", "key");
  const std::array texts{std::string(20000, 'a'), std::string(9000, 'b')};
  entry.store(texts[0]);
  std::atomic<int> broken = 0;
  const auto take_turns = [&](const std::string& text) {
    for (int turn = 0; turn < 50; ++turn) {
      entry.store(text);
      const auto seen = entry.load();
      broken += seen != texts[0] && seen != texts[1] ? 1 : 0;
    }
  };
  std::jthread rival(take_turns, texts[0]);
  take_turns(texts[1]);
  rival.join();
  EXPECT_EQ(broken, 0);
}

TEST_F(Cached, RoofsTakeTheBestProbeAndStayUntilMeasuredAfresh) {
  Scripted device;
  device.roof_probes.push_back(steady_probe(bandwidth, "dram", 1e9, 2e-3));
  const auto peak = [&](double seconds, bool afresh) {
    device.roof_probes[0] = steady_probe(compute, "f32", 100, seconds);
    return find_ceilings(device, 0, afresh).roofs.compute.at(DType::f32).value;
  };
  EXPECT_DOUBLE_EQ(peak(1, false), 100);
  EXPECT_DOUBLE_EQ(peak(2, false), 100);
  EXPECT_DOUBLE_EQ(peak(2, true), 50);
  EXPECT_DOUBLE_EQ(peak(4, false), 50);
  const fs::path file = *fs::directory_iterator(cache_folder() / "ceilings");
  fs::resize_file(file, fs::file_size(file) - 20);
  EXPECT_DOUBLE_EQ(peak(4, false), 25);
  EXPECT_DOUBLE_EQ(find_ceilings(device, 0).roofs.levels.at(0).bandwidth.value, 1e12);
}

TEST_F(Cached, RoofsOfASlowMomentAreMeasuredAgainAndTheBestIsKept) {
  Scripted device;
  const auto roofs = [&](double compute_s, double probe_s) {
    device.roof_probes[0] = steady_probe(compute, "f32", 100, compute_s);
    device.roof_probes[1] = steady_probe(bandwidth, "dram", 100, probe_s);
    device.roof_probes[1].detects_noise = true;
    const Roofs found = find_ceilings(device, 0).roofs;
    return std::pair(found.compute.at(DType::f32).value, found.levels.at(0).bandwidth.value);
  };
  EXPECT_EQ(roofs(4, 4), std::pair(25.0, 25.0));
  EXPECT_EQ(roofs(2, 3.9), std::pair(25.0, 25.0)) << "within the probe's noise";
  EXPECT_EQ(roofs(2, 2), std::pair(50.0, 50.0));
  EXPECT_EQ(roofs(4, 1), std::pair(50.0, 100.0));
  EXPECT_EQ(roofs(8, 8), std::pair(50.0, 100.0));
}

TEST_F(Cached, RoofsThatAResultPassesAreMeasuredAgainUntilNoneRises) {
  Scripted device;
  const auto peak_after = [&](double seconds) {
    device.roof_probes[0] = steady_probe(compute, "f32", 100, seconds);
    return roofs_after_being_passed(device, 0).compute.at(DType::f32).value;
  };
  device.roof_probes[0] = steady_probe(compute, "f32", 100, 8);
  (void)find_ceilings(device, 0);
  EXPECT_EQ(peak_after(4), 25);
  EXPECT_EQ(peak_after(2), 50);
  EXPECT_EQ(peak_after(4), 50);
  EXPECT_EQ(peak_after(1), 50) << "they are confirmed";
}

TEST_F(Cached, ALevelThatIsNotResolvedIsFlagged) {
  Scripted device;
  EXPECT_TRUE(find_ceilings(device, 0).warnings.empty());
  Probe skipped = steady_probe(bandwidth, "l3", 1, 1);
  skipped.prepare = []() -> Probe::Timer { throw std::runtime_error("no"); };
  skipped.optional = true;
  device.roof_probes.insert(
      device.roof_probes.begin() + 1,
      {steady_probe(bandwidth, "l1", 5e12, 1), steady_probe(bandwidth, "l2", 1.05e12, 1), skipped});
  const auto warnings = find_ceilings(device, 0).warnings;
  EXPECT_EQ(warnings.size(), 2);
  EXPECT_TRUE(says(warnings, "l2 is not resolved") && says(warnings, "l3 has no roof"));
}

TEST_F(Cached, ABandwidthAboveTheBusIsFlaggedNotClamped) {
  const auto with_bus = [](double gb_s) {
    return find_ceilings(Scripted({{"memory_bandwidth_gb_s", gb_s, Basis::derived, ""}}), 0);
  };
  EXPECT_TRUE(with_bus(1100).warnings.empty());
  EXPECT_TRUE(says(with_bus(333).warnings, "faster than the 333 GB/s"));
  EXPECT_DOUBLE_EQ(with_bus(333).roofs.levels.at(0).bandwidth.value, 1e12);
}

TEST_F(Cached, RoofsThatCannotBeMeasuredRefuseEachLayerWithTheReason) {
  const auto device = std::make_shared<Scripted>();
  const auto record = [&] { return Runner(device, {}).run(single_layer(Gemm{}), 0).at(0); };
  device->roof_probes[1].prepare = []() -> Probe::Timer { throw std::bad_alloc(); };
  EXPECT_EQ(record().status, Status::unsupported);
  EXPECT_EQ(record().reason, "the dram roof cannot be measured: the memory ran out");
  device->roof_probes.pop_back();
  EXPECT_EQ(record().reason, "scripted needs probes for dram and for a launch");
}

}  // namespace
}  // namespace ridgebench
