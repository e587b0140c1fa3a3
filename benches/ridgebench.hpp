#pragma once
// The public C++ interface, installed as <ridgebench/ridgebench.hpp>. docs/installing.md lists its
// names; whatever else these headers declare is internal.
#include "backends/registry.hpp"
#include "benches/runner.hpp"
#include "compiler/workload.hpp"
#include "models/error.hpp"
#include "roofline/record.hpp"
