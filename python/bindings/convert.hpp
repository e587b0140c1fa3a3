#pragma once
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "roofline/fields.hpp"

// Result types cross into Python as plain dicts, lists and scalars: what JSON holds.
namespace ridgebench::bindings {

namespace py = pybind11;

void bind_formats(py::module_& module);
void bind_graphs(py::module_& module);
void bind_devices(py::module_& module);
void bind_device_files(py::module_& module);
void bind_trials(py::module_& module);
void bind_advice(py::module_& module);
void bind_studies(py::module_& module);
void bind_evaluation(py::module_& module);
void bind_analysis(py::module_& module);

template <class T, template <class...> class Template>
inline constexpr bool kIsA = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

template <class T>
py::object to_python(const T& value) {
  if constexpr (NamedEnum<T>) {
    return py::cast(name_of(value));
  } else if constexpr (kIsA<T, std::optional>) {
    return value ? to_python(*value) : py::none();
  } else if constexpr (kIsA<T, std::vector>) {
    py::list list;
    for (const auto& element : value) list.append(to_python(element));
    return list;
  } else if constexpr (HasFields<T>) {
    py::dict dict;
    each_field(value,
               [&](const char* name, const auto& member) { dict[name] = to_python(member); });
    return dict;
  } else {
    return py::cast(value);
  }
}

/// A key that is absent keeps its default, so that a file may lack fields added since it was
/// written. Throws InputError with the path to a value of the wrong type.
template <class T>
void from_python(py::handle object, T& value, const std::string& path) {
  const auto expect = [&](bool holds, const char* what) {
    if (!holds)
      throw InputError(concat(path, " must be ", what, ", not ",
                              py::repr(object).cast<std::string>().substr(0, 60)));
  };
  if constexpr (NamedEnum<T>) {
    expect(py::isinstance<py::str>(object), "text");
    value = parse_name<T>(path, object.cast<std::string>());
  } else if constexpr (kIsA<T, std::optional>) {
    value.reset();
    if (!object.is_none()) from_python(object, value.emplace(), path);
  } else if constexpr (kIsA<T, std::vector>) {
    expect(py::isinstance<py::list>(object), "a list");
    for (const py::handle element : object) {
      const std::string place = path + '[' + std::to_string(value.size()) + ']';
      from_python(element, value.emplace_back(), place);
    }
  } else if constexpr (HasFields<T>) {
    expect(py::isinstance<py::dict>(object), "an object");
    each_field(value, [&](const char* name, auto& member) {
      if (object.contains(name)) from_python(object[name], member, path + '.' + name);
    });
  } else {
    py::detail::make_caster<T> caster;
    const bool loaded = caster.load(object, std::is_floating_point_v<T> || kIsA<T, std::map>);
    expect(loaded, std::is_same_v<T, std::string> ? "text"
                   : std::is_same_v<T, bool>      ? "true or false"
                   : std::is_integral_v<T>        ? "a whole number"
                   : std::is_floating_point_v<T>  ? "a number"
                                                  : "an object of numbers");
    value = py::detail::cast_op<T>(std::move(caster));
  }
}

template <class T>
T from_python(py::handle object, const std::string& path) {
  T value{};
  from_python(object, value, path);
  return value;
}

}  // namespace ridgebench::bindings
