#pragma once
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "roofline/advice/estimate.hpp"
#include "roofline/advice/question.hpp"

namespace ridgebench::advice {

/// One device's records from stored results, which stand in for trials on it. A layer is found by
/// its text form, whichever workload it was run in. All must be of one runtime.
class StoredRecords {
 public:
  /// Where a layer has several records in the same formats, it takes the fastest, preferring those
  /// in the cache mode `cache`. Records of runs on several chips are ignored.
  StoredRecords(std::vector<Record> records, std::string cache);

  /// Whether some record of this layer has a time, in any dtype.
  [[nodiscard]] bool has_time_for(const std::string& layer) const;
  [[nodiscard]] bool has_any_time() const;

  /// Whether each layer has a record in a dtype that the goal allows.
  [[nodiscard]] bool covers(const Network& network, const Goal& goal) const;
  /// A layer without such a record gets an estimate that says why.
  [[nodiscard]] Estimates estimates(const Network& network, const Goal& goal,
                                    const Device& device) const;
  /// About layers that are missing at the batch that was asked for, and other cache modes.
  [[nodiscard]] std::vector<std::string> warnings(const Question& question,
                                                  const Device& device) const;

 private:
  /// Indices into `records_`, the preferred first.
  using Matches = std::vector<std::size_t>;

  /// The formats that a run on this device might have had, under the goal.
  [[nodiscard]] std::vector<FormatChoice> choices(const Goal& goal, bool stencil) const;
  /// Without `formats`, only a record of that very layer of that workload, in any formats.
  [[nodiscard]] const Record* find(const FormatChoice* formats, const Network& network,
                                   std::size_t i) const;
  [[nodiscard]] std::vector<const Record*> choose(const Network& network, const Goal& goal) const;
  [[nodiscard]] std::string why_missing(const Goal& goal, bool stencil) const;

  std::vector<Record> records_;
  std::string cache_;
  std::vector<DType> dtypes_;
  std::unordered_map<std::string, Matches> by_layer_;
  std::set<std::size_t> fused_;  ///< Those that share a kernel, and so hold only in their place.
  /// By workload, index and layer. An emulator's time depends on the layer's neighbours too.
  std::map<std::tuple<std::string, Count, std::string>, Matches> by_position_;
};

}  // namespace ridgebench::advice
