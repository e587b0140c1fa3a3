#include "backends/cpu/probes.hpp"

#include <algorithm>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/simd.hpp"
#include "backends/cpu/team.hpp"
#include "backends/memory_limits.hpp"

namespace ridgebench::cpu {
namespace {

// Two FMA pipes with a latency of four or five cycles need ten chains; twelve and their two
// constants still fit AVX2's sixteen registers.
constexpr int kChains = 12;
constexpr Count kFmaRounds = 4096;

/// Makes the compiler believe that the value is read and changed.
template <class T>
void escape(T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

template <class S>
void fma_chains(Count rounds) {
  std::array<typename S::Vector, kChains + 2> seeds{};
  for (int i = 0; i < kChains + 2; ++i) seeds[i] += 1.0F / static_cast<float>(i + 2);
  escape(seeds);
  auto chains = seeds;
  for (Count round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * chains[kChains] + chains[kChains + 1];
  }
  seeds = chains;
  escape(seeds);
}

/// Times `kernel(VectorBytes, launches)` on every thread of a team.
template <class Kernel>
Probe::Timer on_all_threads(std::shared_ptr<Team> team, Kernel kernel) {
  return [team = std::move(team), kernel](Count launches) {
    return wall_time([&] {
#pragma omp parallel
      with_simd([&](auto bytes) { kernel(bytes, launches); });
    });
  };
}

template <class T>
Probe fma_probe(DType dtype, int threads) {
  const double lanes = static_cast<double>(vector_bytes()) / sizeof(T);
  return {Probe::Kind::compute,
          concat(dtype),
          "fma",
          2 * lanes * kChains * kFmaRounds * threads,
          0,
          [threads] {
            return on_all_threads(std::make_shared<Team>(threads), [](auto bytes, Count launches) {
              fma_chains<Simd<T, bytes.value>>(launches * kFmaRounds);
            });
          }};
}

/// Which mix of loads and stores is fastest depends on the level and the processor, and a roof must
/// be above every kernel, so each level tries them all. Bytes count as a layer's do: once for each
/// load or store, with nothing for the line that a store first fetches.
enum class Mix : std::uint8_t { read, update, triad, copy };
constexpr auto names(Mix /*tag*/) { return std::array{"read", "update", "triad", "copy"}; }
constexpr std::array kArrayPasses{3, 6, 3, 2};

constexpr double kAlwaysFits = kMiB;  // Skips the memory check for the often-prepared noise probe.
constexpr Count kUnroll = 4;
constexpr Count kGranule = 3 * kUnroll * kCacheLine;

/// One pass over three arrays of `count` floats.
template <class S>
void pass(Mix mix, bool stream, float* a, Count count) {
  using Vector = S::Vector;
  float* b = a + count;
  float* c = b + count;
  const auto each = [count](auto work) {
    for (Count i = 0; i < count; i += kUnroll * S::kLanes) {
#pragma GCC unroll 4
      for (Count j = 0; j < kUnroll; ++j) work(i + j * S::kLanes, j);
    }
  };
  if (mix == Mix::read) {
    std::array<Vector, 2 * kUnroll> sums{};
    each([&](Count i, Count j) {
      sums[j] += S::load(a + i) * S::load(b + i);
      sums[kUnroll + j] += S::load(c + i);
    });
    auto kept = sums;
    escape(kept);
  } else if (mix == Mix::update) {
    each([&](Count i, Count) {
      for (float* array : {a, b, c}) S::store(array + i, 2.0F - S::load(array + i));
    });
  } else if (mix == Mix::copy) {  // DRAM only: the traffic of a stencil step.
    each([&](Count i, Count) { S::stream(a + i, S::load(b + i)); });
    finish_streams();
  } else if (stream) {
    each([&](Count i, Count) { S::stream(a + i, S::load(b + i) + 0.5F * S::load(c + i)); });
    finish_streams();
  } else {
    each([&](Count i, Count) { S::store(a + i, S::load(b + i) + 0.5F * S::load(c + i)); });
  }
  escape(a);
}

Probe bandwidth_probe(const std::string& level, Mix mix, double working_set, double capacity,
                      int threads) {
  const Count share = round_up(static_cast<Count>(working_set / threads), kGranule);
  const auto prepare = [=] {
    const auto team = std::make_shared<Team>(threads);
    const Count pitch = round_up(share, 4096);
    if (real(pitch * threads) > kAlwaysFits) {
      if (const auto refusal = refuse_if_too_large(real(pitch * threads))) {
        throw std::runtime_error("its probe is " + refusal->reason);
      }
    }
    const auto buffer = std::make_shared<Buffer>(pitch * threads);
    const auto own = [=] { return buffer->data<float>() + omp_get_thread_num() * pitch / 4; };
#pragma omp parallel
    std::fill_n(own(), share / 4, 1.0F);
    return on_all_threads(team, [=](auto bytes, Count launches) {
      float* arrays = own();
      for (Count i = 0; i < launches; ++i) {
        pass<Simd<float, bytes.value>>(mix, capacity == 0, arrays, share / 12);
      }
    });
  };
  return {Probe::Kind::bandwidth,
          level,
          std::string(name_of(mix)),
          real(share / 3 * threads * kArrayPasses[static_cast<std::size_t>(mix)]),
          capacity,
          prepare};
}

/// A probe that always fails, so that the missing roof is reported.
Probe unresolved_probe(const std::string& level) {
  return {.kind = Probe::Kind::bandwidth,
          .roof = level,
          .kernel = "none",
          .prepare = []() -> Probe::Timer { throw std::runtime_error("no working set fits"); },
          .optional = true};
}

Probe launch_probe(int threads) {
  return {
      Probe::Kind::launch, "launch", "empty parallel region", 0, 0, [threads]() -> Probe::Timer {
        return [team = std::make_shared<Team>(threads)](Count launches) {
          return wall_time([&] {
            for (Count i = 0; i < launches; ++i) {
#pragma omp parallel
              escape(launches);
            }
          });
        };
      }};
}

}  // namespace

std::vector<Probe> make_probes(const std::vector<CacheLevel>& caches, int threads) {
  std::vector<Probe> probes{fma_probe<float>(DType::f32, threads),
                            fma_probe<double>(DType::f64, threads)};
  std::ranges::move(narrow_probes(probes.front(), threads), std::back_inserter(probes));
  const auto add_level = [&](const std::string& name, double working_set, double capacity) {
    for (const Mix mix : {Mix::read, Mix::update, Mix::triad, Mix::copy}) {
      if (mix == Mix::copy && capacity > 0) continue;
      probes.push_back(bandwidth_probe(name, mix, working_set, capacity, threads));
      // The noise probe. A process on the sibling hyperthread competes for load ports, which slows
      // L1 reads far more than FMAs.
      probes.back().detects_noise = name == "l1" && mix == Mix::read;
    }
  };
  double below = 0;
  for (const auto& cache : caches) {
    // Well inside this level and well outside the one before. A level that is no larger than the
    // one before (a victim cache over many cores) cannot be told apart.
    const double capacity = cache.capacity(threads);
    const std::string name = concat('l', cache.level);
    if (capacity < 2 * below) {
      probes.push_back(unresolved_probe(name));
      continue;
    }
    const double working_set =
        below == 0 ? capacity / 2 : std::max(1.5 * below, std::min(capacity / 2, 4 * below));
    add_level(name, working_set, capacity);
    below = capacity;
  }
  // STREAM's rule: each of the three arrays is four times the cache.
  add_level("dram", std::max(12 * below, 256 * kMiB), 0);
  probes.push_back(launch_probe(threads));
  return probes;
}

}  // namespace ridgebench::cpu
