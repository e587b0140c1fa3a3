#pragma once
#include <functional>

#include "benches/runner.hpp"
#include "roofline/advice/candidate.hpp"
#include "roofline/advice/estimate.hpp"

namespace ridgebench {

/// What advice needs of a plan on one device: its evaluation, in the dtypes in which the network
/// fits and, with its transfers, is fastest. `pause` is called now and then with a layer's name,
/// and may throw to stop the work.
[[nodiscard]] advice::Estimates estimate(const Plan& plan, const advice::Network& network,
                                         const Runner& runner, const advice::Candidate& candidate,
                                         const std::function<void(const std::string&)>& pause);

}  // namespace ridgebench
