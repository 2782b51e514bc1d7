// What the files of the module warpsmith._core share. python/warpsmith/_core.pyi declares its names.
#pragma once

#include <nanobind/nanobind.h>

namespace warpsmith::python {

namespace nb = nanobind;

void bind_arrays(nb::module_& module);
void bind_benchmarks(nb::module_& module);
void bind_launcher(nb::module_& module);
void bind_lines(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_reports(nb::module_& module);

}  // namespace warpsmith::python
