#include "roofline/advice/dynamic_programming.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <utility>

namespace ridgebench::advice {
namespace {

/// Where a live tensor is: a bit for each site with a copy, and above those the site that made it.
using Holders = std::uint32_t;

constexpr Holders bit(std::size_t site) { return Holders{1} << site; }

/// A partial assignment.
struct Label {
  double cost = 0;
  std::uint64_t hash = 0;        ///< A hash of `slots`, which identifies the state.
  std::vector<Holders> slots{};  ///< One for each live tensor.
  std::vector<double> memory{};  ///< For each site that may fill: resident and peak live bytes.
  std::uint32_t parent = 0;
  std::uint32_t site = 0;

  void set(std::size_t slot, Holders holders) {
    hash ^= mix(slot, slots[slot]) ^ mix(slot, holders);
    slots[slot] = holders;
  }

  /// SplitMix64's finaliser.
  static std::uint64_t mix(std::uint64_t slot, Holders holders) {
    std::uint64_t x = slot << 32U | holders;
    x = (x ^ x >> 30U) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27U) * 0x94d049bb133111ebU;
    return x ^ x >> 31U;
  }
};

struct TensorLifetime {
  std::size_t first = 0;
  std::size_t last = 0;
  std::size_t slot = 0;  ///< Only a tensor that a later layer reads has one.

  [[nodiscard]] bool lasts() const { return last > first; }
};

class LabelSearch {
 public:
  LabelSearch(const Network& network, const CostTable& costs)
      : network_(network), costs_(costs), least_left_(network.layers.size() + 1) {
    for (const SiteCosts& site : costs.sites) {
      const bool may_fill = site.memory.peak() > site.capacity_bytes;
      memory_offsets_.push_back(may_fill ? std::optional(2 * filling_++) : std::nullopt);
    }
    for (std::size_t i = network.layers.size(); i-- > 0;) {
      double least = kNever;
      for (const SiteCosts& site : costs.sites) least = std::min(least, site.layers[i]);
      least_left_[i] = least_left_[i + 1] + least;
    }
    find_lifetimes();
  }

  [[nodiscard]] SearchResult run(double to_beat) const {
    SearchResult found;
    const std::size_t size = network_.layers.size();
    const std::size_t most = most_labels();
    std::vector<Label> labels{
        {.slots = std::vector<Holders>(slots_), .memory = std::vector<double>(2 * filling_)}};
    std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>> trail(size);
    for (std::size_t i = 0; i < size; ++i) {
      labels = undominated(extended(labels, i, to_beat));
      if (labels.empty()) return found;
      if (labels.size() > most) {
        thin(labels, most);
        found.exact = false;
      }
      for (const Label& label : labels) trail[i].emplace_back(label.parent, label.site);
    }
    std::size_t at = std::ranges::min_element(labels, {}, &Label::cost) - labels.begin();
    Assignment& sites = found.sites.emplace(size);
    for (std::size_t i = size; i-- > 0; at = trail[i][at].first) sites[i] = trail[i][at].second;
    return found;
  }

 private:
  void find_lifetimes() {
    const std::size_t size = network_.layers.size();
    outputs_.resize(size);
    resident_.assign(network_.memory.resident.size(), {.first = size});
    partners_.resize(size);
    for (std::size_t i = 0; i < size; ++i) {
      outputs_[i] = {i, i};
      const auto& sources = network_.layers[i].sources;
      for (const std::size_t source : sources) outputs_[source].last = i;
      for (const SiteCosts& site : costs_.sites) {
        const std::size_t partner = site.bond_of(i);
        if (partner != i && std::exchange(outputs_[partner].last, i) != i)
          partners_[i].push_back(partner);
      }
      for (const std::size_t id : network_.memory.resident_of[i])
        resident_[id] = {std::min(resident_[id].first, i), i};
    }
    std::vector<std::size_t> spare;
    const auto visit = [&](TensorLifetime& tensor, std::size_t i) {
      if (!tensor.lasts()) return;
      if (tensor.last == i) spare.push_back(tensor.slot);
      if (tensor.first != i) return;
      if (spare.empty()) spare.push_back(slots_++);
      tensor.slot = spare.back();
      spare.pop_back();
    };
    for (std::size_t i = 0; i < size; ++i) {
      for (const std::size_t source : network_.layers[i].sources) visit(outputs_[source], i);
      for (const std::size_t partner : partners_[i]) visit(outputs_[partner], i);
      for (const std::size_t id : network_.memory.resident_of[i]) {
        if (filling_ > 0) visit(resident_[id], i);
      }
      visit(outputs_[i], i);
    }
  }

  /// Each layer compares labels in pairs and copies their slots. One budget bounds both.
  [[nodiscard]] std::size_t most_labels() const {
    constexpr double kBudget = 4e7;
    const auto sites = static_cast<double>(costs_.sites.size());
    const double each = kBudget / static_cast<double>(network_.layers.size()) / sites;
    const double most = std::min(std::sqrt(each), each / static_cast<double>(slots_ + 100));
    return static_cast<std::size_t>(std::max(most, sites));
  }

  /// Whether layer `i` on that site would leave some site with a part of one of its kernels.
  [[nodiscard]] bool cuts_a_kernel(const Label& label, std::size_t i, std::size_t site) const {
    for (std::size_t each = 0; each < costs_.sites.size(); ++each) {
      const std::size_t partner = costs_.sites[each].bond_of(i);
      if (partner == i) continue;
      const std::size_t its_site = label.slots[outputs_[partner].slot] >> kMostSites;
      if ((site == each) != (its_site == each)) return true;
    }
    return false;
  }

  [[nodiscard]] std::vector<Label> extended(const std::vector<Label>& labels, std::size_t i,
                                            double to_beat) const {
    const NetworkLayer& layer = network_.layers[i];
    std::vector<Label> next;
    for (std::uint32_t parent = 0; parent < labels.size(); ++parent) {
      for (std::uint32_t site = 0; site < costs_.sites.size(); ++site) {
        double cost = labels[parent].cost + costs_.sites[site].layers[i];
        for (const std::size_t source : layer.sources) {
          const Holders holders = labels[parent].slots[outputs_[source].slot];
          if ((holders & bit(site)) == 0)
            cost +=
                costs_.transfers[holders >> kMostSites][site].of_output(network_.layers[source]);
        }
        if (cost + least_left_[i + 1] >= to_beat || cuts_a_kernel(labels[parent], i, site))
          continue;
        Label label = labels[parent];
        label.cost = cost;
        label.parent = parent;
        label.site = site;
        if (advance(label, i)) next.push_back(std::move(label));
      }
    }
    return next;
  }

  /// Runs layer `i` on the label's site, and says whether it fits.
  [[nodiscard]] bool advance(Label& label, std::size_t i) const {
    const NetworkLayer& layer = network_.layers[i];
    const auto read = [&](const TensorLifetime& tensor, Holders by) {
      label.set(tensor.slot, tensor.last == i ? 0 : label.slots[tensor.slot] | by);
    };
    for (const std::size_t source : layer.sources) read(outputs_[source], bit(label.site));
    for (const std::size_t partner : partners_[i]) read(outputs_[partner], 0);

    const SiteCosts& site = costs_.sites[label.site];
    const auto offset = memory_offsets_[label.site];
    double added = 0;
    for (const std::size_t id : network_.memory.resident_of[i]) {
      const TensorLifetime& tensor = resident_[id];
      const bool followed = filling_ > 0 && tensor.lasts();
      if (!followed || (label.slots[tensor.slot] & bit(label.site)) == 0)
        added += site.memory.resident[id];
      if (followed) read(tensor, offset ? bit(label.site) : 0);
    }
    if (outputs_[i].lasts())
      label.set(outputs_[i].slot, label.site << kMostSites | bit(label.site));
    if (!offset) return true;
    const double resident = label.memory[*offset] += added;
    const double live = label.memory[*offset + 1] =
        std::max(label.memory[*offset + 1], site.memory.live[i]);
    return resident + live <= site.capacity_bytes;
  }

  static std::vector<Label> undominated(std::vector<Label> labels) {
    std::ranges::sort(labels, {}, [](const Label& label) {
      return std::tie(label.hash, label.cost, label.memory, label.parent, label.site);
    });
    std::vector<Label> survivors;
    std::ptrdiff_t state_start = 0;
    for (Label& label : labels) {
      if (!survivors.empty() && survivors.back().hash != label.hash)
        state_start = std::ssize(survivors);
      const bool dominated =
          std::any_of(survivors.begin() + state_start, survivors.end(), [&](const Label& other) {
            return std::ranges::equal(other.memory, label.memory, std::less_equal{});
          });
      if (!dominated) survivors.push_back(std::move(label));
    }
    return survivors;
  }

  /// Fills half of the places with the cheapest labels, and the rest with an even sample of the
  /// others. Those may still win: they have saved memory, or have already paid for a transfer.
  static void thin(std::vector<Label>& labels, std::size_t most) {
    std::ranges::stable_sort(labels, {}, &Label::cost);
    const std::size_t half = most / 2;
    for (std::size_t i = half; i < most; ++i)
      std::swap(labels[i],
                labels[half - 1 + (i + 1 - half) * (labels.size() - half) / (most - half)]);
    labels.resize(most);
  }

  const Network& network_;
  const CostTable& costs_;
  std::vector<double> least_left_;  ///< A lower bound on the cost from each layer on.
  std::vector<std::optional<std::size_t>>
      memory_offsets_;  ///< Each site's offset in `Label::memory`.
  std::size_t filling_ = 0;
  std::vector<TensorLifetime> outputs_;
  /// The earlier layers that share a kernel with each one on some site, and that it does not read.
  std::vector<std::vector<std::size_t>> partners_;
  std::vector<TensorLifetime> resident_;
  std::size_t slots_ = 0;
};

}  // namespace

SearchResult dynamic_programming(const Network& network, const CostTable& costs, double to_beat) {
  return LabelSearch(network, costs).run(to_beat);
}

}  // namespace ridgebench::advice
