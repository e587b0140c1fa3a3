#include "benches/runner.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "benches/affordable.hpp"
#include "benches/ceilings.hpp"
#include "benches/check.hpp"
#include "benches/outcomes.hpp"
#include "models/interruption.hpp"
#include "roofline/host.hpp"

namespace ridgebench {
namespace {

void validate(const RunOptions& options) {
  if (options.dtype && options.precision) throw InputError("give a dtype or a precision, not both");
  if (const auto bits = options.precision; bits && *bits != 8 && *bits != 16 && *bits != 32) {
    throw InputError(concat("the precision is 32, 16 or 8, not ", *bits));
  }
  if (const auto watts = options.tdp_w; watts && (!std::isfinite(*watts) || *watts <= 0)) {
    throw InputError(concat("a TDP must be a positive number of watts, not ", *watts));
  }
  for (const auto& [what, seconds] :
       {std::pair{"a budget", options.budget}, {"an energy window", options.energy_window}}) {
    if (!std::isfinite(seconds.value) || seconds.value < 0) {
      throw InputError(concat(what, " must be a number of seconds from 0 up, not ", seconds.value));
    }
  }
}

void check_values(Record& record, const Problem& problem, const Prediction& prediction,
                  Seconds budget) {
  if (const auto refusal = refuse_to_emulate_values(problem, budget)) {
    record.notes.push_back("not checked: " + refusal->reason);
    return;
  }
  check_output(prediction, reference(problem));
  record.checked = true;
}

}  // namespace

Runner::Runner(std::shared_ptr<const Backend> backend, RunOptions options)
    : backend_(std::move(backend)), options_(std::move(options)), patience_(options_.budget) {
  validate(options_);
  if (auto reason = backend_->unavailable()) {
    why_no_roofs_ = *std::move(reason);
    return;
  }
  try {
    Ceilings ceilings = find_ceilings(*backend_, options_.threads);
    roofs_ = std::move(ceilings.roofs);
    gauge_ = std::move(ceilings.gauge);
  } catch (const std::runtime_error& error) {
    why_no_roofs_ = error.what();
    return;
  }
  wattage_.emplace(*backend_, *roofs_, options_.tdp_w);
}

std::optional<DType> Runner::dtype_for(const Layer& layer) const {
  if (options_.dtype) return options_.dtype;
  if (!options_.precision || !roofs_) return backend_->device().default_dtype(layer);
  const auto fastest = fastest_dtype(*roofs_, *options_.precision);
  // A processor's narrow dtypes are for neural layers; its stencils have none.
  const bool on_host = backend_->threads(options_.threads).has_value();
  return fastest && on_host && is_grid(layer) ? backend_->device().grid_dtype : fastest;
}

std::vector<Runner::Attempt> Runner::attempts_for(const Workload& workload,
                                                  std::size_t index) const {
  const Node& node = workload.nodes.at(index);
  const Device& device = backend_->device();
  const auto dtype = dtype_for(node.layer);

  Record blank;
  blank.workload = workload.name;
  blank.index = static_cast<Count>(index);
  blank.name = node.name;
  blank.count = node.count;
  blank.device = device.name;
  blank.provenance = device.provenance;
  blank.dtype = dtype.value_or(device.native_dtype);
  blank.cache = to_text(options_.cache);
  blank.threads = backend_->threads(options_.threads);
  describe_layer(blank, node.layer);
  const auto refuse = [&](std::string reason) {
    return std::vector{Attempt{refused(blank, std::move(reason))}};
  };
  if (!roofs_) return refuse(why_no_roofs_);
  if (!dtype) {
    return refuse(
        concat(device.name, " has no dtype of ", options_.precision.value_or(0), " bits or more"));
  }

  const auto impls = chosen_implementations(*backend_, node.layer, options_.impl);
  if (impls.empty()) {
    return refuse(concat(device.name, " runs this layer with ",
                         join(backend_->implementations(node.layer), " or "), ", not '",
                         options_.impl, "'"));
  }
  std::vector<Attempt> attempts;
  for (const auto& impl : impls) {
    blank.impl = impl;
    attempts.push_back({blank, Request{.problem = Problem(node.layer, *dtype),
                                       .cache = options_.cache,
                                       .impl = impl,
                                       .threads = options_.threads,
                                       .neighbours = neighbours_of(workload, index)}});
  }
  return attempts;
}

std::vector<Record> Runner::run(const Workload& workload, std::size_t index) const {
  std::vector<Record> records;
  run(workload, {&index, 1},
      [&](std::size_t /*index*/, std::vector<Record> finished) { records = std::move(finished); });
  return records;
}

void Runner::run(const Workload& workload, std::span<const std::size_t> indices,
                 const std::function<void(std::size_t, std::vector<Record>)>& finished) const {
  std::deque<std::pair<std::size_t, std::vector<Attempt>>> queue;
  for (const std::size_t index : indices) queue.emplace_back(index, attempts_for(workload, index));
  while (!queue.empty()) {
    auto [index, attempts] = std::move(queue.front());
    queue.pop_front();
    for (Attempt& attempt : attempts) {
      if (attempt.request) advance(attempt);
    }
    if (std::ranges::any_of(attempts, [](const Attempt& one) { return one.request.has_value(); })) {
      queue.emplace_back(index, std::move(attempts));
      continue;
    }
    std::vector<Record> records(attempts.size());
    std::ranges::transform(attempts, records.begin(), &Attempt::record);
    if (options_.impl != "all" && records.size() > 1) records = {best_of(records)};
    finished(index, std::move(records));
  }
}

void Runner::advance(Attempt& attempt) const {
  stop_if_interrupted();
  const Request& request = *attempt.request;
  Record record = attempt.record;
  try {
    const Answer answer = answer_to(attempt);
    if (const auto* refusal = std::get_if<Refusal>(&answer)) {
      record = refused(record, refusal->reason);
      if (roofs_->compute.contains(record.dtype)) {
        price_on_host(record, request.problem.layer(), backend_->device());
      }
    } else if (const auto* prediction = std::get_if<Prediction>(&answer)) {
      add_prediction(record, *backend_, request, *roofs_, *prediction);
      if (options_.check && prediction->compute) {
        check_values(record, request.problem, *prediction, options_.budget);
      }
      if (prediction->activity) wattage_->add_modelled(record, *prediction->activity);
    } else {
      Launcher& launcher = *std::get<std::unique_ptr<Launcher>>(answer);
      auto& measurement = attempt.measurement;
      if (!measurement) measurement.emplace(request, options_.budget, gauge_, patience_);
      measurement->take(launcher);
      if (!measurement->done()) return;
      add_measurement(record, request, *roofs_, *measurement, launcher);
      if (options_.energy_window.value > 0) {
        wattage_->add_metered(record, launcher, options_.energy_window);
      }
    }
    if (record.time_s) wattage_->add_rated(record);
  } catch (const std::bad_alloc&) {
    record = refused(attempt.record, kOutOfMemory);
  } catch (const std::exception& error) {
    record = refused(attempt.record, error.what(), Status::failed);
  }
  attempt = {std::move(record)};
}

Answer Runner::answer_to(const Attempt& attempt) const {
  const Request& request = *attempt.request;
  if (backend_->device().provenance == Provenance::measured && !attempt.measurement) {
    if (auto refusal = refuse_to_measure(*backend_, request.problem, *roofs_, options_.budget)) {
      return *refusal;
    }
  }
  return backend_->prepare(request);
}

}  // namespace ridgebench
