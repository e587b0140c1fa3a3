#pragma once
#include "benches/ceilings.hpp"
#include "benches/verify.hpp"
#include "roofline/fields.hpp"

// The JSON fields of this room's results, in the manner of roofline/fields.hpp.
namespace ridgebench {

void each_field(Is<Reading> auto& value, auto visit) {
  RIDGEBENCH_FIELD(roof);
  RIDGEBENCH_FIELD(kernel);
  RIDGEBENCH_FIELD(value);
}

void each_field(Is<MeasuredCurve> auto& value, auto visit) {
  RIDGEBENCH_FIELD(study);
  RIDGEBENCH_FIELD(series);
  RIDGEBENCH_FIELD(x_label);
  RIDGEBENCH_FIELD(unit);
  RIDGEBENCH_FIELD(x);
  RIDGEBENCH_FIELD(y);
  RIDGEBENCH_FIELD(reason);
}

void each_field(Is<Link> auto& value, auto visit) {
  RIDGEBENCH_FIELD(name);
  RIDGEBENCH_FIELD(bytes_per_s);
  RIDGEBENCH_FIELD(latency_s);
}

void each_field(Is<Characterisation> auto& value, auto visit) {
  RIDGEBENCH_FIELD(links);
  RIDGEBENCH_FIELD(curves);
}

void each_field(Is<Verification> auto& value, auto visit) {
  RIDGEBENCH_FIELD(device);
  RIDGEBENCH_FIELD(layer);
  RIDGEBENCH_FIELD(dtype);
  RIDGEBENCH_FIELD(impl);
  RIDGEBENCH_FIELD(status);
  RIDGEBENCH_FIELD(reason);
  RIDGEBENCH_FIELD(outputs);
}

}  // namespace ridgebench
