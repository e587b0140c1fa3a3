#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <numeric>

#include "backends/cpu/probes.hpp"
#include "backends/cpu/topology.hpp"
#include "backends/registry.hpp"
#include "benches/verify.hpp"
#include "models/reference.hpp"
#include "tests/random_layers.hpp"

namespace ridgebench {
namespace {

TEST(Cpu, RandomLayersAgreeWithTheReference) {
  const auto cpu = open_device("cpu");
  const bool has_onednn = cpu->context().at("onednn") != "absent";
  testing::RandomLayers layers(3);
  for (int i = 0; i < 600; ++i) {
    const Layer layer = layers.next();
    const bool own = cpu->implementations(layer).back() == "openmp";
    if (!own && !has_onednn) continue;
    const DType dtype = own && i / 10 % 2 == 1 ? DType::f64 : DType::f32;
    for (const auto& result : verify(*cpu, layer, dtype, i % 3 == 0 ? 1 : 0)) {
      EXPECT_EQ(result.status, Status::ok) << result.layer << ": " << result.reason.value_or("");
    }
  }
}

TEST(Cpu, EveryCopyOfTheWeightsGivesTheResult) {
  const auto cpu = open_device("cpu");
  for (const char* text : {"embedding:rows=50,dim=9,lookups=7", "gemm:m=9,n=33,k=17",
                           "gru:input=5,hidden=6,steps=3,state=4"}) {
    const Problem problem(parse_layer(text), DType::f32);
    Answer answer = cpu->prepare({{problem.layer(), {}}, {3}});
    if (cpu->context().at("onednn") == "absent" && std::holds_alternative<Refusal>(answer))
      continue;
    Launcher& launcher = *std::get<std::unique_ptr<Launcher>>(answer);
    const Expected expected = reference(problem);
    for (int turn = 0; turn < 4; ++turn) {
      launcher.evict_weights();
      launcher.run(1);
      EXPECT_EQ(find_mismatch(expected, launcher.read(expected.indices)), std::nullopt) << text;
    }
  }
}

TEST(Cpu, LeavesTheCallersThreadAsItWas) {
  cpu_set_t before;
  cpu_set_t after;
  sched_getaffinity(0, sizeof before, &before);
  (void)verify(*open_device("cpu"), parse_layer("gemm:m=9,n=9,k=9"), DType::f32);
  sched_getaffinity(0, sizeof after, &after);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
  const volatile float tiny = 1e-40F;
  EXPECT_GT(tiny * 2, 0);
}

TEST(Cpu, RefusesWhatMemoryCannotHold) {
  const Answer answer =
      open_device("cpu")->prepare({Kernel(parse_layer("elastic:size=90000x90000x90000"), {})});
  EXPECT_NE(std::get<Refusal>(answer).reason.find("too large for this machine's memory"),
            std::string::npos);
}

TEST(Cpu, ACroppedWindowRunsOrIsRefused) {
  const auto cpu = open_device("cpu");
  for (const char* layer : {"pool:op=max,channels=3", "conv:in=3,out=2", "deconv:in=3,out=2"}) {
    for (const int crop : {1, 2, 3}) {
      const auto text = concat(layer, ",size=8x8,kernel=2,stride=2,pad_end=-", crop);
      const auto result = verify(*cpu, parse_layer(text), DType::f32).at(0);
      EXPECT_NE(result.status, Status::failed) << text << ": " << result.reason.value_or("");
    }
  }
}

TEST(Cpu, AWindowPastThirtyTwoBitsIsRefused) {
  const auto cpu = open_device("cpu");
  for (const char* layer : {"conv:in=1,out=1,size=4,kernel=1,stride=4294967296",
                            "conv:in=1,out=1,size=4,kernel=2,stride=1073741824,pad=1073741824",
                            "conv:in=1,out=1,size=4,kernel=2,dilation=5000000000,pad=2500000000",
                            "pool:op=max,channels=1,size=4,kernel=1,stride=4294967297"}) {
    EXPECT_EQ(verify(*cpu, parse_layer(layer), DType::f32).at(0).status, Status::unsupported);
  }
}

TEST(Probes, WorkWellInsideTheirLevelAndOutsideTheOneBefore) {
  // A Skylake server: 28 cores, whose L2s together are nearly as large as their shared L3.
  std::vector<int> cores(28);
  std::iota(cores.begin(), cores.end(), 0);
  const std::vector<cpu::CacheLevel> caches{
      {1, 32 * kKiB, cores}, {2, kMiB, cores}, {3, 38.5 * kMiB, std::vector<int>(28)}};
  const auto bytes_read = [&](int threads) {
    std::map<std::string, double> bytes;
    for (const Probe& probe : cpu::make_probes(caches, threads)) {
      if (probe.kernel == "read") bytes[probe.roof] = probe.work;
    }
    return bytes;
  };
  auto one = bytes_read(1);
  EXPECT_LE(one["l1"], 20 * kKiB);
  EXPECT_TRUE(one["l2"] >= 64 * kKiB && one["l2"] <= 0.6 * kMiB);
  EXPECT_TRUE(one["l3"] >= 2 * kMiB && one["l3"] <= 20 * kMiB);
  EXPECT_GE(one["dram"], 10 * 38.5 * kMiB);
  EXPECT_FALSE(bytes_read(28).contains("l3"));
  EXPECT_EQ(std::ranges::count(cpu::make_probes(caches, 28), "l3", &Probe::roof), 1) << "flagged";
}

TEST(Topology, CountsCoresSharedCachesAndAContainersQuota) {
  const auto root =
      std::filesystem::path(::testing::TempDir()) / concat("ridgebench-sys", getpid());
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  for (int id = 0; id < 6; ++id) {  // Three cores of two threads.
    const std::string folder = concat("sys/devices/system/cpu/cpu", id, '/');
    const std::string siblings = concat(id / 2 * 2, '-', id / 2 * 2 + 1);
    write(folder + "topology/thread_siblings_list", siblings);
    for (const int index : {0, 1}) {
      write(concat(folder, "cache/index", index, "/level"), concat(index + 1));
      write(concat(folder, "cache/index", index, "/size"), index == 0 ? "32K" : "4096K");
      write(concat(folder, "cache/index", index, "/shared_cpu_list"),
            index == 0 ? siblings : "0-5");
    }
  }
  const auto machine = cpu::read_topology(root, {0, 1, 2, 3, 5});
  EXPECT_EQ(machine.cpus, (std::vector{0, 2, 5, 1, 3}));
  EXPECT_EQ(machine.default_threads, 3);
  EXPECT_DOUBLE_EQ(machine.caches.at(0).capacity(5), 3 * 32 * 1024);
  EXPECT_DOUBLE_EQ(machine.caches.at(1).capacity(3), 4096 * 1024);
  write("sys/fs/cgroup/cpu.max", "250000 100000");
  EXPECT_EQ(cpu::read_topology(root, {0, 2, 4}).default_threads, 2);
  write("proc/self/cgroup", "0::/jobs/mine\n");
  write("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000");
  write("sys/fs/cgroup/jobs/cpu.max", "50000 100000");
  EXPECT_EQ(cpu::read_topology(root, {0, 2, 4}).default_threads, 1);
  write("sys/fs/cgroup/cpu.max", "max 100000");
  write("proc/self/cgroup", "4:cpuset:/jobs\n3:cpu,cpuacct:/old\n");
  EXPECT_EQ(cpu::read_topology(root, {0, 2, 4}).default_threads, 3);
  write("sys/fs/cgroup/cpu/old/cpu.cfs_quota_us", "200000");
  write("sys/fs/cgroup/cpu/old/cpu.cfs_period_us", "100000");
  write("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "powersave\n");
  EXPECT_EQ(cpu::read_topology(root, {0, 2, 4}).default_threads, 2);
  EXPECT_EQ(cpu::read_topology(root, {0, 2, 4}).governor, "powersave");
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace ridgebench
