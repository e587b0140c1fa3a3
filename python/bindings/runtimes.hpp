#pragma once
#include <pybind11/pybind11.h>

namespace ridgebench::bindings {

void bind_runtimes(pybind11::module_& module);

}  // namespace ridgebench::bindings
