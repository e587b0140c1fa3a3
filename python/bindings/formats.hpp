#pragma once
#include "python/bindings/convert.hpp"

namespace ridgebench::bindings {

void bind_formats(py::module_& module);

}  // namespace ridgebench::bindings
