#include "device/opencl/program.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/gpu/opencl_build.hpp"
#include "base/gpu/opencl_types.hpp"
#include "base/hash.hpp"
#include "base/text/strings.hpp"
#include "device/opencl/memory.hpp"

namespace warpsmith::opencl {
namespace {

// Warnings are off because PoCL counts them on the process's standard error.
constexpr const char* base_options = "-cl-std=CL1.2 -w";

// It changes no code.
constexpr const char* argument_info_option = "-cl-kernel-arg-info";

Owned<cl_kernel> create_kernel(cl_program program, const std::string& name) {
  return create("clCreateKernel for " + name, api().clCreateKernel, program, name.c_str());
}

std::vector<std::string> names_in(cl_program program) {
  const std::string names =
      query_text("clGetProgramInfo", api().clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
  if (names.empty()) return {};
  const std::vector<std::string_view> parts = split(names, ';');
  return {parts.begin(), parts.end()};
}

struct Declaration {
  std::string space;
  std::string type;
};

/// They are empty where the driver does not tell, as some do not for a program binary.
std::vector<Declaration> declarations_of(cl_kernel kernel) {
  std::vector<Declaration> declarations(
      query<cl_uint>("clGetKernelInfo", api().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS));
  for (cl_uint index = 0; index < declarations.size(); ++index) {
    cl_kernel_arg_address_qualifier space = 0;
    const auto get = api().clGetKernelArgInfo;
    if (get(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr) != CL_SUCCESS)
      break;
    if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL) declarations[index].space = "__global ";
    if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT) declarations[index].space = "__constant ";
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) declarations[index].space = "__local ";
    declarations[index].type = query_text("clGetKernelArgInfo", get, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  }
  return declarations;
}

std::string probes_for(cl_program program) {
  std::vector<std::string> types;
  for (const std::string& name : names_in(program)) {
    for (const Declaration& one : declarations_of(create_kernel(program, name).get()))
      types.push_back(one.type);
  }
  return type_probes(types);
}

/// The driver keeps a kernel's program alive.
struct OpenClKernel final : Kernel {
  std::string name;
  Owned<cl_kernel> handle;
  std::vector<KernelParameter> signature;
  KernelAttributes compiled;

  std::vector<KernelParameter> parameters() const override { return signature; }
  KernelAttributes attributes() const override { return compiled; }
};

class OpenClModule final : public Module {
 public:
  OpenClModule(Owned<cl_program> program, const FoundDevice& device)
      : program_(std::move(program)), device_(device.handle), is_cpu_(device.info.is_cpu) {}

  std::shared_ptr<Kernel> kernel(const std::string& name) override {
    auto kernel = std::make_shared<OpenClKernel>();
    kernel->name = name;
    kernel->handle = create_kernel(program_.get(), name);
    // Once arguments are set, the driver adds theirs to the local memory.
    kernel->compiled.shared_bytes = size_of(*kernel, CL_KERNEL_LOCAL_MEM_SIZE);
    // PoCL gives every kernel on a CPU the same figure.
    if (!is_cpu_) kernel->compiled.local_bytes = size_of(*kernel, CL_KERNEL_PRIVATE_MEM_SIZE);
    for (const auto& [space, type] : declarations_of(kernel->handle.get())) {
      kernel->signature.push_back(
          {.type = space + resolve_type(type, [&](const std::string& probe) { return group_size(probe); })});
    }
    return kernel;
  }

  std::vector<std::string> kernel_names() const override {
    std::vector<std::string> names = names_in(program_.get());
    std::erase_if(names, is_type_probe);
    return names;
  }

 private:
  std::optional<std::int64_t> size_of(const OpenClKernel& kernel, cl_kernel_work_group_info which) const {
    cl_ulong bytes = 0;
    const cl_int status =
        api().clGetKernelWorkGroupInfo(kernel.handle.get(), device_, which, sizeof bytes, &bytes, nullptr);
    return status == CL_SUCCESS ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
  }

  std::size_t group_size(const std::string& name) const {
    if (std::ranges::count(names_in(program_.get()), name) == 0) return 0;
    return query<std::array<std::size_t, 3>>("clGetKernelWorkGroupInfo", api().clGetKernelWorkGroupInfo,
                                             create_kernel(program_.get(), name).get(), device_,
                                             CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0];
  }

  Owned<cl_program> program_;
  cl_device_id device_;
  bool is_cpu_;
};

void set_argument(const OpenClKernel& kernel, cl_uint index, const KernelArgument& argument) {
  const auto set = [&](std::size_t bytes, const void* value) {
    const cl_int status = api().clSetKernelArg(kernel.handle.get(), index, bytes, value);
    if (status != CL_SUCCESS) check(status, fmt::format("setting argument {} of {}", index, kernel.name));
  };
  cl_mem memory = handle_of(argument.buffer());
  if (argument.is_buffer()) {
    set(sizeof(cl_mem), static_cast<void*>(&memory));
  } else if (argument.local_bytes() > 0) {
    set(argument.local_bytes(), nullptr);
  } else {
    set(argument.value().size(), argument.value().data());
  }
}

}  // namespace

std::string ProgramCompiler::identity() const {
  const std::string version =
      query_text("clGetPlatformInfo", api().clGetPlatformInfo, device_.platform, CL_PLATFORM_VERSION);
  const std::string target =
      query_text("clGetDeviceInfo", api().clGetDeviceInfo, device_.handle, CL_DEVICE_VERSION);
  // People read this too, and those strings run to hundreds of characters.
  const std::string details = content_hash(join({version, target, device_.info.name, base_options}, "\n"));
  return fmt::format("{}, build and target {:.16}", device_.info.driver, details);
}

std::string ProgramCompiler::build(cl_program program, const std::string& options,
                                   const std::string& name) const {
  const auto log = [&] {
    return std::string(trim(query_text("clGetProgramBuildInfo", api().clGetProgramBuildInfo, program,
                                       device_.handle, CL_PROGRAM_BUILD_LOG)));
  };
  const cl_int status = build_opencl_program(
      [&] { return api().clBuildProgram(program, 1, &device_.handle, options.c_str(), nullptr, nullptr); },
      log);
  if (status != CL_SUCCESS) {
    fail(ErrorKind::failed, "cannot compile {} for {} ({}):\n{}", name, device_.info.name,
         status_name(status), log());
  }
  return log();
}

KernelBinary ProgramCompiler::compile(const KernelSource& source) const {
  const std::string options =
      fmt::format("{} {}", source.embedded ? base_options : argument_info_option, join(source.options, " "));
  const auto from_text = [&](const std::string& text, const std::string& all_options, std::string& log) {
    const char* start = text.c_str();
    auto made =
        create("clCreateProgramWithSource", api().clCreateProgramWithSource, context_, 1, &start, nullptr);
    log = build(made.get(), all_options, source.name);
    return made;
  };
  KernelBinary binary;
  Owned<cl_program> program = from_text(source.text, options, binary.log);
  // The probes stay in the binary, so that it tells its types wherever it is loaded.
  if (const std::string probes = source.embedded ? "" : probes_for(program.get()); !probes.empty()) {
    try {
      std::string repeated_log;
      program = from_text(source.text + probes, options + " -w", repeated_log);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the typedefs then keep their names.
    }
  }
  binary.image.resize(
      query<std::size_t>("clGetProgramInfo", api().clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES));
  char* image = binary.image.data();
  check(api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof(image), static_cast<void*>(&image),
                               nullptr),
        "clGetProgramInfo");
  return binary;
}

std::shared_ptr<Module> ProgramCompiler::load(const KernelBinary& binary) const {
  const auto* image = reinterpret_cast<const unsigned char*>(binary.image.data());
  const std::size_t size = binary.image.size();
  auto program = create("clCreateProgramWithBinary", api().clCreateProgramWithBinary, context_, 1,
                        &device_.handle, &size, &image, nullptr);
  build(program.get(), argument_info_option, "a program binary");
  return std::make_shared<OpenClModule>(std::move(program), device_);
}

Range range_of(const LaunchShape& shape) {
  Range range{.dimensions = static_cast<cl_uint>(std::clamp(shape.dimensions, 1, 3))};
  for (cl_uint axis = 0; axis < range.global.size(); ++axis) {
    range.offset[axis] = shape.offset[axis];
    range.global[axis] = shape.grid[axis] * shape.block[axis];
    range.local[axis] = shape.block[axis];
    if (range.global[axis] > 1) range.dimensions = std::max(range.dimensions, axis + 1);
  }
  return range;
}

cl_kernel handle_of(const Kernel& kernel) { return dynamic_cast<const OpenClKernel&>(kernel).handle.get(); }

void launch_kernel(Queue& queue, const Kernel& kernel, const LaunchShape& shape,
                   const std::vector<KernelArgument>& arguments) {
  const auto& ours = dynamic_cast<const OpenClKernel&>(kernel);
  if (shape.shared_bytes != 0 || shape.cluster != Dim3{1, 1, 1}) {
    fail(ErrorKind::unsupported, "{} asks for dynamic shared memory or clusters, which need CUDA", ours.name);
  }
  // Arguments persist between launches, so a missing one would silently be the last launch's.
  if (arguments.size() != ours.signature.size()) {
    fail(ErrorKind::failed, "{} takes {} arguments, but was given {}", ours.name, ours.signature.size(),
         arguments.size());
  }
  for (cl_uint index = 0; index < ours.signature.size(); ++index) set_argument(ours, index, arguments[index]);
  const Range range = range_of(shape);
  queue.enqueue("launching " + ours.name, api().clEnqueueNDRangeKernel, ours.handle.get(), range.dimensions,
                range.offset.data(), range.global.data(), shape.free_block ? nullptr : range.local.data());
}

}  // namespace warpsmith::opencl
