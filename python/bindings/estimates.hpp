#pragma once
#include "roofline/advice/estimate.hpp"

namespace ridgebench::bindings {

/// `_core.Estimates`: an opaque handle that Python passes from a trial to the advice.
struct SharedEstimates {
  std::shared_ptr<const advice::Estimates> estimates;
};

}  // namespace ridgebench::bindings
