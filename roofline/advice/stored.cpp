#include "roofline/advice/stored.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "roofline/totals.hpp"

namespace ridgebench::advice {
namespace {

Count fewest_bits(const Goal& goal, bool stencil) {
  return (stencil ? goal.stencil_precision : goal.precision).value_or(0);
}

bool is_allowed(DType dtype, const Goal& goal, bool stencil) {
  if (goal.dtype || goal.takes_any_dtype()) return goal.dtype.value_or(dtype) == dtype;
  return dtype != DType::tf32 && format_of(dtype).bits >= fewest_bits(goal, stencil);
}

/// A real device is timed on widened operands, however they are stored.
bool ran_in(const Record& record, Precision wanted) {
  if (record.dtype != wanted.math) return false;
  if (record.provenance == Provenance::measured) return true;
  const bool has_weights = record.weights_dtype || record.macs > 0;
  const bool has_cache = record.kind == "attention";
  return has_cache ? record.kv_dtype.value_or(record.dtype) == wanted.kv_cache
                   : !has_weights || record.weights_dtype.value_or(record.dtype) == wanted.weights;
}

std::string formats_text(const Record& record) {
  const Precision ran = precision_of(record);
  return concat(ran.math, ran.weights == ran.math ? "" : concat(" with weights in ", ran.weights),
                ran.kv_cache == ran.activations ? "" : concat(" with a cache in ", ran.kv_cache));
}

bool is_timed(const Record& record) { return record.time_s > 0 || record.fused_into; }

}  // namespace

StoredRecords::StoredRecords(std::vector<Record> records, std::string cache)
    : records_(std::move(records)), cache_(std::move(cache)) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < records_.size(); ++i) {
    if (records_[i].chips == 1) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    const Record& record = records_[i];
    return std::tuple(record.status != Status::ok, record.cache != cache_,
                      record.time_s.value_or(0));
  });
  std::set<std::pair<std::string_view, std::string_view>> absorbing;
  for (const Record& record : records_) {
    if (record.fused_into) absorbing.emplace(record.workload, *record.fused_into);
  }
  for (const std::size_t i : order) {
    const Record& record = records_[i];
    if (std::ranges::count(dtypes_, record.dtype) == 0) dtypes_.push_back(record.dtype);
    by_layer_[record.layer].push_back(i);
    if (record.fused_into || absorbing.contains({record.workload, record.name})) fused_.insert(i);
    by_position_[{record.workload, record.index, record.layer}].push_back(i);
  }
}

bool StoredRecords::has_time_for(const std::string& layer) const {
  const auto found = by_layer_.find(layer);
  return found != by_layer_.end() && is_timed(records_[found->second.front()]);
}

bool StoredRecords::has_any_time() const { return std::ranges::any_of(records_, is_timed); }

std::vector<FormatChoice> StoredRecords::choices(const Goal& goal, bool stencil) const {
  std::vector<FormatChoice> found;
  const auto add = [&](DType dtype, DType wide) {
    found.push_back({dtype, wide, std::set(dtypes_.begin(), dtypes_.end()),
                     !goal.dtype && goal.default_precision, goal.weights, goal.kv_dtype});
  };
  for (const DType dtype : goal.dtype ? std::vector{*goal.dtype} : dtypes_) {
    if (!is_allowed(dtype, goal, stencil)) continue;
    if (std::ranges::count(dtypes_, dtype) > 0) add(dtype, dtype);
    for (const DType wide : dtypes_) {
      if (is_for_products_only(dtype) && format_of(wide).bits >= 16) add(dtype, wide);
    }
  }
  return found;
}

const Record* StoredRecords::find(const FormatChoice* formats, const Network& network,
                                  std::size_t i) const {
  const NetworkLayer& layer = network.layers[i];
  const auto exact = by_position_.find({network.name, static_cast<Count>(i), layer.text});
  if (formats == nullptr)
    return exact == by_position_.end() ? nullptr : &records_[exact->second.front()];
  const Precision wanted = precision_of(layer.layer, layer.own, *formats);
  const auto first_of = [&](const Matches& matches) -> const Record* {
    const auto found = std::ranges::find_if(matches, [&](std::size_t each) {
      const Record& record = records_[each];
      const bool in_place = std::cmp_equal(record.index, i) && record.name == layer.name;
      // Autocast widens some layers, whatever the network's dtype.
      return (in_place || !fused_.contains(each)) &&
             (ran_in(record, wanted) || (in_place && record.details.contains("autocast")));
    });
    return found == matches.end() ? nullptr : &records_[*found];
  };
  const Record* record = exact == by_position_.end() ? nullptr : first_of(exact->second);
  const auto alike = by_layer_.find(layer.text);
  return record != nullptr || alike == by_layer_.end() ? record : first_of(alike->second);
}

/// A record or null for each layer. The stencils share one choice of formats, and so do the other
/// layers: that in which the most have a time, and then the fastest.
std::vector<const Record*> StoredRecords::choose(const Network& network, const Goal& goal) const {
  std::vector<const Record*> chosen(network.layers.size());
  for (const bool stencil : {false, true}) {
    std::vector<std::size_t> layers;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (is_grid(network.layers[i].layer) == stencil) layers.push_back(i);
    }
    std::pair<std::size_t, double> best{layers.size() + 1, 0};
    const auto offer = [&](const FormatChoice* formats) {
      std::pair<std::size_t, double> missing_and_time{0, 0};
      for (const std::size_t i : layers) {
        const Record* record = find(formats, network, i);
        if (record != nullptr && is_timed(*record)) {
          missing_and_time.second += *record->time_s;
        } else {
          ++missing_and_time.first;
        }
      }
      if (missing_and_time >= best) return;
      best = missing_and_time;
      for (const std::size_t i : layers) chosen[i] = find(formats, network, i);
    };
    if (goal.takes_any_dtype()) offer(nullptr);
    for (const FormatChoice& formats : choices(goal, stencil)) offer(&formats);
    // A chip with only int8 runs a source that is in int8 anyway.
    if (!stencil && goal.default_precision && network.quantised &&
        dtypes_ == std::vector{DType::int8}) {
      const FormatChoice int8{.dtype = DType::int8, .keeps_own = true};
      if (std::ranges::any_of(network.layers,
                              [](const auto& each) { return each.own.math == DType::int8; }))
        offer(&int8);
    }
  }
  return chosen;
}

bool StoredRecords::covers(const Network& network, const Goal& goal) const {
  return std::ranges::count(choose(network, goal), nullptr) == 0;
}

std::string StoredRecords::why_missing(const Goal& goal, bool stencil) const {
  if (!choices(goal, stencil).empty()) return "not in the stored results";
  if (dtypes_.empty()) return "no stored layer on one chip";
  std::vector<std::string> stored;
  stored.reserve(dtypes_.size());
  for (const DType dtype : dtypes_) stored.emplace_back(name_of(dtype));
  return concat(
      "stored in ", join(stored, ", "), ", not ",
      goal.dtype ? concat(*goal.dtype) : concat(fewest_bits(goal, stencil), " bits or more"));
}

Estimates StoredRecords::estimates(const Network& network, const Goal& goal,
                                   const Device& device) const {
  const std::vector<const Record*> records = choose(network, goal);
  DType dtype = dtypes_.empty() ? DType::f32 : dtypes_.front();
  const auto first = std::ranges::find_if(records, [](const Record* r) { return r != nullptr; });
  if (first != records.end()) dtype = (*first)->dtype;

  std::vector<Record> run(records.size());
  std::vector<Precision> precisions;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const NetworkLayer& layer = network.layers[i];
    const bool stencil = is_grid(layer.layer);
    Record& record = run[i];
    const auto refuse = [&](std::string reason) {
      record.layer = layer.text;
      record.dtype = dtype;
      record.runtime = records_.empty() ? goal.runtime : records_.front().runtime;
      record.status = Status::unsupported;
      record.reason = std::move(reason);
    };
    if (records[i] == nullptr) {
      refuse(why_missing(goal, stencil));
    } else if (stencil && goal.takes_any_dtype() && is_timed(*records[i]) &&
               is_too_narrow(*records[i])) {
      refuse("int8 is too narrow for a simulation; --precision 8 ranks it");
    } else {
      record = *records[i];
    }
    record.workload = network.name;
    record.device = device.name;
    record.name = layer.name;
    record.index = static_cast<Count>(i);
    record.count = layer.count;
    precisions.push_back(precision_of(record));
  }
  const std::array summary{
      WorkloadSummary{network.name, std::ssize(run), network.complete, network.generation}};
  return estimates_of(run, precisions, network_totals(run, summary).front(), device);
}

std::vector<std::string> StoredRecords::warnings(const Question& question,
                                                 const Device& device) const {
  const Network& network = question.network();
  const std::vector<const Record*> records = choose(network, question.goal);
  std::vector<std::string> found;
  if (const auto gap = std::ranges::find(records, nullptr); gap != records.end()) {
    const NetworkLayer& missing = network.layers[gap - records.begin()];
    std::vector<NetworkAtBatch> rising = question.networks;
    std::ranges::sort(rising, {}, &NetworkAtBatch::batch);
    std::vector<std::string> covered;
    for (const auto& [batch, other] : rising) {
      if (covers(*other, question.goal)) covered.push_back(std::to_string(batch));
    }
    if (has_time_for(missing.text) && !choices(question.goal, is_grid(missing.layer)).empty()) {
      const Record& other = records_[by_layer_.at(missing.text).front()];
      found.push_back(concat("the stored results of ", device.name, " have ", missing.text,
                             " only in other formats (", formats_text(other),
                             "); --dtype, --weights and --kv-dtype choose them"));
    } else if (!choices(question.goal, is_grid(missing.layer)).empty()) {
      found.push_back(
          concat("the stored results of ", device.name, " lack ",
                 std::ranges::count(records, nullptr), " of ", records.size(), " layers at batch ",
                 question.networks.front().batch, ", such as ", missing.text,
                 covered.empty() ? "" : "; they cover batch ", join(covered, ", "),
                 ". Run the workload at this batch on that machine, and add its results"));
    }
  }
  std::set<std::string> other_modes;
  for (const Record* record : records) {
    if (record != nullptr && record->cache != cache_) other_modes.insert(record->cache);
  }
  if (!other_modes.empty()) {
    found.push_back(concat("the stored times of ", device.name, " are with --cache ",
                           join(std::vector(other_modes.begin(), other_modes.end()), ", "),
                           ", not ", cache_));
  }
  return found;
}

}  // namespace ridgebench::advice
