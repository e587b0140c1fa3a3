#pragma once
#include "compiler/kernel.hpp"
#include "roofline/record.hpp"

namespace ridgebench {

/// For a layer that an accelerator refused: sets `host_time_s`, and its parts in `details`. That is
/// a roofline on the host and, across a link, the inputs out and the outputs back. The weights stay
/// on the host. Does nothing if the device has no host, or one that cannot hold the layer.
void price_on_host(Record& record, const Kernel& kernel, const Device& device);

}  // namespace ridgebench
