#include "benches/standalone/bench.hpp"

#include <benchmark/benchmark.h>

#include "benches/affordable.hpp"
#include "benches/ceilings.hpp"
#include "benches/check.hpp"
#include "benches/evaluate.hpp"
#include "models/interruption.hpp"

namespace ridgebench::standalone {
namespace {

std::variant<Refusal, Seconds, std::unique_ptr<Launcher>> answer_to(const Case& entry) {
  const Backend& backend = *entry.backend;
  const Request& request = entry.request;
  if (const auto reason = backend.unavailable()) return Refusal{*reason};
  if (backend.device().provenance == Provenance::measured) {
    Answer answer =
        affordable_answer(backend, request, find_ceilings(backend, request.threads).roofs);
    if (const auto* refusal = std::get_if<Refusal>(&answer)) return *refusal;
    return std::get<std::unique_ptr<Launcher>>(std::move(answer));
  }
  const Runner runner(entry.backend,
                      {.dtype = entry.dtype, .cache = request.cache, .impl = request.impl});
  const Record record = evaluate(*entry.plan, runner, {.only = {{entry.index}}}).records.at(0);
  if (record.time_s) return Seconds{*record.time_s};
  if (record.status == Status::failed) throw std::runtime_error(record.reason.value_or(""));
  return Refusal{record.reason.value_or("")};
}

void label(benchmark::State& state, const Case& entry) {
  const Problem& problem = entry.request.problem;
  const Counts counts = counts_of(problem.layer());
  state.counters["ops_per_second"] = {real(counts.ops),
                                      benchmark::Counter::kIsIterationInvariantRate};
  state.counters["ops_per_byte"] = real(counts.ops) / real(entry.request.kernel.bytes());
  state.SetLabel(concat(entry.backend->device().provenance, ' ', problem.dtype(), ' ',
                        to_text(entry.request.cache), ' ', to_text(problem.layer())));
}

}  // namespace

void Bench::run(benchmark::State& state, const Case& entry) {
  if (interrupted_) {
    // The library aborts if a repetition that never started follows good ones.
    while (state.KeepRunning()) state.SkipWithError("interrupted");
    return;
  }
  tried_ = true;
  try {
    if (current_ != &entry) prepare(entry);
    if (const auto* refusal = std::get_if<Refusal>(&answer_)) {
      return state.SkipWithError(("unsupported: " + refusal->reason).c_str());
    }
    if (const auto* predicted = std::get_if<Seconds>(&answer_)) {
      while (state.KeepRunning()) state.SetIterationTime(predicted->value);
    } else {
      Throttling throttling;
      run_iterations(state, *std::get<std::unique_ptr<Launcher>>(answer_), entry.request.cache,
                     launches_, throttling);
      if (throttling.least_share) state.counters["clock_share"] = *throttling.least_share;
    }
    label(state, entry);
    ran_ = true;
  } catch (const Interrupted&) {
    interrupted_ = true;
    state.SkipWithError("interrupted");
  } catch (const std::bad_alloc&) {
    state.SkipWithError(concat("unsupported: ", kOutOfMemory).c_str());
  } catch (const std::exception& error) {
    failed_ = true;
    state.SkipWithError(error.what());
  }
}

void Bench::prepare(const Case& entry) {
  stop_if_interrupted();
  current_ = nullptr;
  answer_ = Refusal{};  // Frees the last layer before the next is allocated.
  answer_ = answer_to(entry);
  if (auto* launcher = std::get_if<std::unique_ptr<Launcher>>(&answer_)) {
    const Problem& problem = entry.request.problem;
    (*launcher)->run(1);
    check_output(**launcher, allowing_for(**launcher, problem, reference(problem)));
    launches_ = launches_per_iteration(**launcher, entry.request.cache);
  }
  current_ = &entry;
}

}  // namespace ridgebench::standalone
