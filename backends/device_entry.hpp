#pragma once
#include "backends/backend.hpp"

namespace ridgebench {

/// Makes a device's back end. Throws InputError if its parameters cannot work together.
using BackendFactory = std::function<std::unique_ptr<Backend>(Device)>;

/// A device that has not been opened yet. A folder of `backends/` that drives real hardware lists
/// its entries in `ridgebench::<folder>::devices()`; those of predicted chips come from files.
struct DeviceEntry {
  Device device;
  BackendFactory open;
  bool numbered = false;  ///< "name:1" is a second one, and `open` reads the number from the name.
};

}  // namespace ridgebench
