#include "opencl/capture/programs.hpp"

#include <algorithm>
#include <array>

#include "base/gpu/opencl_build.hpp"
#include "base/gpu/opencl_types.hpp"
#include "base/text/c_source.hpp"
#include "base/text/strings.hpp"
#include "opencl/capture/handles.hpp"
#include "opencl/capture/kernels.hpp"
#include "reproducer/capture_protocol.hpp"

namespace warpsmith::agent::opencl::capture {
namespace {

struct BuildRecord {
  ProgramText text;
  bool joins_units = false;
  std::string identity;  ///< Worked out on first use.
};

/// A kernel keeps its program alive after the last release, so records are not dropped then. Every program
/// that can run has been built or linked, which replaces the record of an earlier one at its address.
using Programs = Handles<cl_program, BuildRecord>;

constexpr const char* with_argument_info = " -cl-kernel-arg-info";

std::string source_of(cl_program program) {
  return text_info(next().clGetProgramInfo, program, CL_PROGRAM_SOURCE);
}

/// The working folder may change before the launch.
ProgramText anchored(std::string source, const char* options) {
  std::vector<std::string> words = split_build_options(options != nullptr ? options : "");
  if (!find_includes(source).empty()) words.emplace_back("-I.");
  for (std::string& word : words) {
    const Path folder = include_folder(word);
    if (folder.empty()) continue;
    const std::string path = absolute(folder).lexically_normal();
    word = contains(path, " ") ? "-I\"" + path + '"' : "-I" + path;
  }
  return {std::move(source), join(words, " ")};
}

cl_int build_program(cl_program program, cl_uint device_count, const cl_device_id* devices,
                     const char* options, void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
  guarded([&] { Programs::add(program, {anchored(source_of(program), options)}); });
  return next().clBuildProgram(program, device_count, devices, options, notify, data);
}

cl_int compile_program(cl_program program, cl_uint device_count, const cl_device_id* devices,
                       const char* options, cl_uint header_count, const cl_program* headers,
                       const char** names, void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
  const cl_int status = next().clCompileProgram(program, device_count, devices, options, header_count,
                                                headers, names, notify, data);
  if (status != CL_SUCCESS) return status;
  guarded([&] {
    const auto embedded = [&](const Include& include, const Path& /*from*/) -> std::optional<SourceFile> {
      const char** name = std::find(names, names + header_count, include.name);
      if (name == names + header_count) return std::nullopt;
      return SourceFile{include.name, source_of(headers[name - names])};
    };
    std::string source = source_of(program);
    if (header_count > 0 && !source.empty()) source = inline_includes({"program", source}, embedded);
    Programs::add(program, {anchored(std::move(source), options)});
  });
  return status;
}

BuildRecord joined(const cl_program* units, cl_uint count) {
  BuildRecord all;
  for (cl_uint index = 0; index < count; ++index) {
    const BuildRecord unit = Programs::find(units[index]).value_or(BuildRecord{});
    if (unit.text.source.empty()) return {};
    all.text.source += unit.text.source + "\n";
    if (!contains(all.text.options + " ", " " + unit.text.options + " "))
      all.text.options += " " + unit.text.options;
    all.joins_units = index > 0 || unit.joins_units;
  }
  return all;
}

cl_program link_program(cl_context context, cl_uint device_count, const cl_device_id* devices,
                        const char* options, cl_uint unit_count, const cl_program* units,
                        void(CL_CALLBACK* notify)(cl_program, void*), void* data, cl_int* status) {
  cl_program program =
      next().clLinkProgram(context, device_count, devices, options, unit_count, units, notify, data, status);
  if (program != nullptr) guarded([&] { Programs::add(program, joined(units, unit_count)); });
  return program;
}

Owned<cl_program> built(Owned<cl_program> program, const Target& target, const std::string& options) {
  const auto log = [&] {
    return text_info(next().clGetProgramBuildInfo, program.get(), target.device, CL_PROGRAM_BUILD_LOG);
  };
  const cl_int status = build_opencl_program(
      [&] {
        return next().clBuildProgram(program.get(), 1, &target.device, options.c_str(), nullptr, nullptr);
      },
      log);
  if (status != CL_SUCCESS)
    fail(ErrorKind::failed, "OpenCL error {} while building it: {}", status, trim(log()));
  return program;
}

std::string binary_of(cl_program program, cl_device_id device) {
  const auto count = info<cl_uint>(next().clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
  const auto read = [&]<typename Value>(cl_program_info name, std::vector<Value>& values) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some are pointers.
    check(next().clGetProgramInfo(program, name, count * sizeof(Value), static_cast<void*>(values.data()),
                                  nullptr),
          "reading the kernel's binary");
  };
  std::vector<cl_device_id> devices(count);
  std::vector<std::size_t> sizes(count);
  read(CL_PROGRAM_DEVICES, devices);
  read(CL_PROGRAM_BINARY_SIZES, sizes);
  std::vector<std::string> binaries(count);
  std::vector<char*> places(count);
  for (cl_uint index = 0; index < count; ++index)
    places[index] = binaries[index].assign(sizes[index], '\0').data();
  read(CL_PROGRAM_BINARIES, places);
  // A queue may be on a part of the device that the program was built for.
  for (; device != nullptr;
       device = info<cl_device_id>(next().clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE)) {
    const auto found = std::ranges::find(devices, device);
    if (found != devices.end() && sizes[found - devices.begin()] > 0)
      return binaries[found - devices.begin()];
  }
  fail(ErrorKind::unsupported,
       "the driver gives no binary for the kernel, as for a device's built-in kernels");
}

std::vector<Parameter> parameters_of(cl_kernel kernel) {
  std::vector<Parameter> parameters(info<cl_uint>(next().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS));
  for (cl_uint index = 0; index < parameters.size(); ++index) {
    const auto get = next().clGetKernelArgInfo;
    const auto qualifiers =
        info<cl_kernel_arg_type_qualifier>(get, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
    parameters[index] = {
        info<cl_kernel_arg_address_qualifier>(get, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
        (qualifiers & CL_KERNEL_ARG_TYPE_PIPE) != 0, (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0,
        text_info(get, kernel, index, CL_KERNEL_ARG_NAME),
        text_info(get, kernel, index, CL_KERNEL_ARG_TYPE_NAME)};
    if (parameters[index].space == 0) return {};
    // PoCL renames a parameter that is called like a built-in function.
    if (parameters[index].name.starts_with("_cl_")) parameters[index].name.erase(0, 4);
  }
  return parameters;
}

/// A private build only adds names and types, so the capture goes on without one that fails.
template <typename Build>
Owned<cl_program> attempt(const Build& build) {
  try {
    return build();
  } catch (const Error&) {
    return nullptr;
  }
}

Owned<cl_kernel> kernel_in(const Owned<cl_program>& program, const std::string& name) {
  return Owned<cl_kernel>(program ? next().clCreateKernel(program.get(), name.c_str(), nullptr) : nullptr);
}

/// Resolves includes itself, since drivers differ on folders with blanks.
Owned<cl_program> private_build(const Target& target, const ProgramText& text, const std::string& more) {
  if (text.source.empty()) return nullptr;
  std::vector<Path> folders;
  std::string options = std::string("-w") + with_argument_info;
  for (const std::string& word : split_build_options(text.options)) {
    if (word.starts_with("-I")) folders.push_back(include_folder(word));
    if (!word.starts_with("-I")) options += " " + word;
  }
  return attempt([&] {
    return build_source(target, inline_includes({"program", text.source}, headers_in(folders)) + more,
                        options);
  });
}

void resolve_types(const Target& target, KernelOrigin& origin) {
  std::vector<std::string> types(origin.parameters.size());
  std::ranges::transform(origin.parameters, types.begin(), &Parameter::type);
  const std::string probes = type_probes(types);
  if (probes.empty()) return;
  const Owned<cl_program> program = private_build(target, origin.text, probes);
  for (Parameter& parameter : origin.parameters) {
    parameter.type = resolve_type(parameter.type, [&](const std::string& name) -> std::size_t {
      const Owned<cl_kernel> probe = kernel_in(program, name);
      if (!probe) return 0;
      return info<std::array<std::size_t, 3>>(next().clGetKernelWorkGroupInfo, probe.get(), target.device,
                                              CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0];
    });
  }
}

}  // namespace

void shadow_programs(cl_icd_dispatch& table) {
  table.clBuildProgram = build_program;
  if (table.clCompileProgram != nullptr) table.clCompileProgram = compile_program;
  if (table.clLinkProgram != nullptr) table.clLinkProgram = link_program;
}

std::string identity_of(cl_kernel kernel) {
  std::string identity;
  Programs::change(info<cl_program>(next().clGetKernelInfo, kernel, CL_KERNEL_PROGRAM),
                   [&](BuildRecord& record) {
                     if (record.identity.empty())
                       record.identity = program_identity(record.text.source, record.text.options);
                     identity = record.identity;
                   });
  return identity;
}

Owned<cl_program> build_source(const Target& target, const std::string& source, const std::string& options) {
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  Owned<cl_program> program(next().clCreateProgramWithSource(target.context, 1, &text, nullptr, &status));
  check(status, "loading its source");
  return built(std::move(program), target, options);
}

Owned<cl_program> build_binary(const Target& target, const std::string& binary, const std::string& options) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  cl_int status = CL_SUCCESS;
  Owned<cl_program> program(
      next().clCreateProgramWithBinary(target.context, 1, &target.device, &size, &bytes, nullptr, &status));
  check(status, "loading its binary");
  return built(std::move(program), target, options);
}

KernelOrigin origin_of(cl_kernel kernel, const Target& target) {
  auto* const program = info<cl_program>(next().clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  const BuildRecord record = Programs::find(program).value_or(BuildRecord{});
  KernelOrigin origin{binary_of(program, target.device), record.text, parameters_of(kernel)};
  if (record.joins_units && !private_build(target, origin.text, "")) origin.text.source.clear();
  const auto ask = [&](const Owned<cl_program>& copy) {
    if (const auto twin = kernel_in(copy, name_of(kernel))) origin.parameters = parameters_of(twin.get());
  };
  if (origin.parameters.empty())
    ask(attempt([&] { return build_binary(target, origin.binary, with_argument_info); }));
  if (origin.parameters.empty()) ask(private_build(target, origin.text, ""));
  resolve_types(target, origin);
  return origin;
}

}  // namespace warpsmith::agent::opencl::capture
