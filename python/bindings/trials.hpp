#pragma once
#include <map>

#include "benches/workload_runner.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/advice/fields.hpp"

namespace ridgebench::bindings {

/// A network's layers on one device, which Python only passes on.
struct Column {
  std::shared_ptr<const advice::Estimates> estimates;
};

/// A workload at one batch.
class Survey {
 public:
  explicit Survey(Workload workload)
      : workload_(std::move(workload)),
        network_(std::make_shared<const advice::Network>(advice::network_of(workload_))) {
    std::map<std::tuple<std::string, bool, bool>, std::size_t> firsts;
    std::map<std::string, std::size_t> first_texts;
    for (std::size_t i = 0; i < workload_.nodes.size(); ++i) {
      const std::string& text = texts_.emplace_back(to_text(workload_.nodes[i].layer));
      const auto [before, after] = neighbours_of(workload_, i);
      same_request_.push_back(firsts.try_emplace({text, before, after}, i).first->second);
      same_layer_.push_back(first_texts.try_emplace(text, i).first->second);
    }
    distinct_ = firsts.size();
  }

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] const std::shared_ptr<const advice::Network>& network() const { return network_; }
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }
  [[nodiscard]] std::size_t distinct() const { return distinct_; }

  /// The runner in the dtypes in which the workload, with its transfers, is fastest and fits.
  [[nodiscard]] WorkloadRunner runner_from(const WorkloadRunner& runner,
                                           const py::object& stored_candidate) const {
    const auto candidate = from_python<advice::Candidate>(stored_candidate, "candidate");
    return unlocked_on(runner.backend(), [&] {
      return runner.for_workload(
          workload_, [&](DType dtype) { return surcharge_of(*network_, candidate, dtype); });
    });
  }

  /// Runs each distinct request once, or only one of several `parts` of them, for `joined`.
  /// `pause` is called between them, and may throw.
  [[nodiscard]] Column run(const WorkloadRunner& runner, const Backend& backend,
                           const py::function& pause, std::size_t part, std::size_t parts) const {
    constexpr std::size_t kPredictionsBetweenPauses = 256;
    const Device& device = backend.device();
    const bool measured = device.provenance == Provenance::measured;
    // Only an emulator looks at a layer's neighbours.
    const auto& same = device.provenance == Provenance::emulated ? same_request_ : same_layer_;
    advice::Estimates estimates;
    unlocked_on(backend, [&] {
      for (std::size_t i = 0, done = 0; i < same.size(); ++i) {
        if (same[i] < i || i % parts != part) {
          estimates.push_back(same[i] < i ? estimates[same[i]] : nullptr);
          continue;
        }
        if (measured || ++done % kPredictionsBetweenPauses == 0) {
          const py::gil_scoped_acquire acquired;
          pause(workload_.nodes[i].name);
        }
        const Record record = std::move(runner.run(workload_, i).front());
        estimates.push_back(
            std::make_shared<const advice::Estimate>(advice::estimate_of(record, device)));
      }
    });
    return {std::make_shared<const advice::Estimates>(std::move(estimates))};
  }

  /// From a stored record for each layer. The same object in several places is read once.
  [[nodiscard]] Column read(const py::list& records, const py::object& stored_device) const {
    if (records.size() != texts_.size()) throw std::invalid_argument("one record for each layer");
    const auto device = from_python<Device>(stored_device, "device");
    std::map<PyObject*, std::shared_ptr<const advice::Estimate>> known;
    advice::Estimates estimates;
    for (const py::handle record : records) {
      auto& estimate = known[record.ptr()];
      if (!estimate) {
        estimate = std::make_shared<const advice::Estimate>(
            advice::estimate_of(from_python<Record>(record, "record"), device));
      }
      estimates.push_back(estimate);
    }
    return {std::make_shared<const advice::Estimates>(std::move(estimates))};
  }

 private:
  Workload workload_;
  std::shared_ptr<const advice::Network> network_;
  std::vector<std::string> texts_;
  std::vector<std::size_t> same_request_;  ///< For each layer, the first that is alike.
  std::vector<std::size_t> same_layer_;
  std::size_t distinct_ = 0;
};

}  // namespace ridgebench::bindings
