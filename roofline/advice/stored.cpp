#include "roofline/advice/stored.hpp"

#include <algorithm>
#include <set>

#include "roofline/totals.hpp"

namespace ridgebench::advice {
namespace {

Count fewest_bits(const Goal& goal, bool stencil) {
  return (stencil ? goal.stencil_precision : goal.precision).value_or(0);
}

bool is_allowed(DType dtype, const Goal& goal, bool stencil) {
  return goal.dtype ? dtype == *goal.dtype
                    : 8 * element_bytes(dtype) >= real(fewest_bits(goal, stencil));
}

bool is_timed(const Record& record) { return record.time_s > 0; }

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
  for (const std::size_t i : order) {
    const Record& record = records_[i];
    const auto known = std::ranges::find(dtypes_, record.dtype, &DTypeIndex::dtype);
    DTypeIndex& index =
        known == dtypes_.end() ? dtypes_.emplace_back(DTypeIndex{record.dtype}) : *known;
    index.by_layer.try_emplace(record.layer, i);
    index.by_position.try_emplace({record.workload, record.index, record.layer}, i);
  }
}

bool StoredRecords::has_time_for(const std::string& layer) const {
  return std::ranges::any_of(dtypes_, [&](const DTypeIndex& index) {
    const auto found = index.by_layer.find(layer);
    return found != index.by_layer.end() && is_timed(records_[found->second]);
  });
}

bool StoredRecords::has_any_time() const { return std::ranges::any_of(records_, is_timed); }

const Record* StoredRecords::find(const DTypeIndex& index, const Network& network,
                                  std::size_t i) const {
  const std::string& layer = network.layers[i].text;
  const auto exact = index.by_position.find({network.name, static_cast<Count>(i), layer});
  if (exact != index.by_position.end()) return &records_[exact->second];
  const auto alike = index.by_layer.find(layer);
  return alike == index.by_layer.end() ? nullptr : &records_[alike->second];
}

/// A record or null for each layer. The stencils share one dtype, and so do the other layers: that
/// in which the most have a time, and then the fastest.
std::vector<const Record*> StoredRecords::choose(const Network& network, const Goal& goal) const {
  std::vector<const Record*> chosen(network.layers.size());
  for (const bool stencil : {false, true}) {
    std::vector<std::size_t> layers;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (is_grid(network.layers[i].layer) == stencil) layers.push_back(i);
    }
    std::pair<std::size_t, double> best{layers.size() + 1, 0};
    for (const DTypeIndex& index : dtypes_) {
      if (!is_allowed(index.dtype, goal, stencil)) continue;
      std::pair<std::size_t, double> missing_and_time{0, 0};
      for (const std::size_t i : layers) {
        const Record* record = find(index, network, i);
        if (record != nullptr && is_timed(*record)) {
          missing_and_time.second += *record->time_s;
        } else {
          ++missing_and_time.first;
        }
      }
      if (missing_and_time >= best) continue;
      best = missing_and_time;
      for (const std::size_t i : layers) chosen[i] = find(index, network, i);
    }
  }
  return chosen;
}

bool StoredRecords::covers(const Network& network, const Goal& goal) const {
  return std::ranges::count(choose(network, goal), nullptr) == 0;
}

bool StoredRecords::has_allowed_dtype(const Goal& goal, bool stencil) const {
  return std::ranges::any_of(
      dtypes_, [&](const DTypeIndex& index) { return is_allowed(index.dtype, goal, stencil); });
}

std::string StoredRecords::why_missing(const Goal& goal, bool stencil) const {
  if (has_allowed_dtype(goal, stencil)) return "not in the stored results";
  if (dtypes_.empty()) return "no stored layer on one chip";
  std::vector<std::string> stored;
  stored.reserve(dtypes_.size());
  for (const DTypeIndex& index : dtypes_) stored.emplace_back(name_of(index.dtype));
  return concat(
      "stored in ", join(stored, ", "), ", not ",
      goal.dtype ? concat(*goal.dtype) : concat(fewest_bits(goal, stencil), " bits or more"));
}

Estimates StoredRecords::estimates(const Network& network, const Goal& goal,
                                   const Device& device) const {
  const std::vector<const Record*> records = choose(network, goal);
  DType dtype = dtypes_.empty() ? DType::f32 : dtypes_.front().dtype;
  const auto first = std::ranges::find_if(records, [](const Record* r) { return r != nullptr; });
  if (first != records.end()) dtype = (*first)->dtype;

  std::map<std::pair<const Record*, bool>, std::shared_ptr<const Estimate>> known;
  const auto estimate = [&](const Record* record, bool stencil) -> Estimate {
    if (record == nullptr) return {.dtype = dtype, .why = why_missing(goal, stencil)};
    if (stencil && goal.takes_any_dtype() && is_timed(*record) && is_too_narrow(*record))
      return {.dtype = dtype, .why = "int8 is too narrow for a simulation; --precision 8 ranks it"};
    return estimate_of(*record, device);
  };
  Estimates found;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const bool stencil = is_grid(network.layers[i].layer);
    auto& shared = known[{records[i], stencil}];
    if (!shared) shared = std::make_shared<const Estimate>(estimate(records[i], stencil));
    found.push_back(shared);
  }
  return found;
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
    if (has_allowed_dtype(question.goal, is_grid(missing.layer))) {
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
