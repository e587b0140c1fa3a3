#include "python/bindings/convert.hpp"

#include "models/format.hpp"

namespace ridgebench::bindings {

void bind_formats(py::module_& module) {
  py::list with_values;
  for (const DType dtype : kEveryDType) {
    if (has_arrays(dtype)) with_values.append(format_of(dtype).name);
  }
  module.attr("DTYPES_WITH_VALUES") = py::tuple(with_values);
  module.def("round_to_format", [](std::string_view format, std::vector<double> values) {
    const auto round = format_of(parse_name<DType>("format", format)).round;
    for (double& value : values) value = round(value);
    return values;
  });
}

}  // namespace ridgebench::bindings
