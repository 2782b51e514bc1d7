#include "hip/capture.hpp"

#include <algorithm>
#include <bit>

#include "core/addressed_capture.hpp"
#include "core/agent.hpp"
#include "core/per_process.hpp"

namespace warpsmith::agent::hip {
namespace {

/// The keys of a launch's `extra` list.
enum class Extra : std::uintptr_t { buffer = 1, buffer_bytes = 2, end = 3 };

bool copy_to_host(void* to, std::uint64_t address, std::size_t bytes) {
  constexpr int by_address = 4;
  return call("hipMemcpy", to, std::bit_cast<void*>(address), bytes, by_address) == success;
}

DeviceProperties current_device() {
  int ordinal = 0;
  DeviceProperties properties{};
  check(call("hipGetDevice", &ordinal), "name the device");
  check(call(DeviceProperties::getter, &properties, ordinal), "name the device");
  return properties;
}

std::string_view argument_buffer(void** extra) {
  const char* start = nullptr;
  std::size_t bytes = 0;
  for (; extra != nullptr && *extra != nullptr && std::bit_cast<Extra>(*extra) != Extra::end; extra += 2) {
    if (std::bit_cast<Extra>(*extra) == Extra::buffer) start = static_cast<const char*>(extra[1]);
    if (std::bit_cast<Extra>(*extra) == Extra::buffer_bytes) bytes = *static_cast<std::size_t*>(extra[1]);
  }
  return start != nullptr ? std::string_view(start, bytes) : std::string_view();
}

void begin(AddressedCapture& capture, const LaunchCall& launch, const KnownKernel& kernel) {
  if (launch.is_ragged)
    fail(ErrorKind::unsupported, "its grid is not a whole number of blocks, which a reproducer cannot hold");
  Reproducer& reproducer = capture.reproducer();
  reproducer.runtime = "hip";
  reproducer.symbol = kernel.symbol;
  reproducer.shape = launch.shape;
  const DeviceProperties device = current_device();
  reproducer.device_name = device.device_name();
  reproducer.arch = amd::processor_of(device.target.data());
  const Code& code = *kernel.code;
  reproducer.binary = code_object_of(code);
  for (std::string& value :
       argument_values(launch, amd::kernel_of(reproducer.binary, kernel.symbol).arguments))
    reproducer.arguments.push_back({.value = std::move(value)});
  if (code.has_managed_variables) reproducer.suspects.emplace_back("its module has __managed__ variables");
  reproducer.regions = variables_of(code, reproducer.binary);
  check(call("hipDeviceSynchronize"), "finish the work before the launch");
  capture.write_before(program().allocations);
}

/// Leaves a refusal and returns false if `work` throws.
template <typename Work>
bool try_quietly(const Claim& claim, const Work& work) {
  try {
    const OwnErrorsCleared cleared;
    work();
    return true;
  } catch (const std::exception& error) {
    refuse_claim(claim, error);
    return false;
  }
}

}  // namespace

OwnErrorsCleared::OwnErrorsCleared() : was_clear_(call("hipPeekAtLastError") == success) {}

OwnErrorsCleared::~OwnErrorsCleared() {
  if (was_clear_) guarded([] { call("hipGetLastError"); });
}

bool is_in_graph(Stream stream) {
  int status = 0;
  return call("hipStreamIsCapturing", stream, &status) == success && status != 0;
}

std::string code_object_of(std::string_view image) {
  return amd::code_object_for(image, current_device().target.data());
}

std::string code_object_of(const Code& code) {
  if (code.fat_binary == nullptr && code.module == nullptr)
    fail(ErrorKind::unsupported, "its code is in an archive outside the program; build it with a fat binary");
  return code_object_of(code.fat_binary != nullptr ? amd::image_at(code.fat_binary) : code.image);
}

std::vector<std::string> argument_values(const LaunchCall& launch,
                                         const std::vector<amd::ArgumentSlot>& slots) {
  const std::string_view buffer = argument_buffer(launch.extra);
  std::vector<std::string> values;
  for (const auto [offset, bytes] : slots) {
    if (launch.values != nullptr) {
      values.emplace_back(static_cast<const char*>(launch.values[values.size()]), bytes);
    } else {
      // A library may leave out the last arguments, if its kernel does not read them.
      values.emplace_back(buffer.substr(std::min<std::size_t>(offset, buffer.size()), bytes)).resize(bytes);
    }
  }
  return values;
}

std::vector<MemoryRegion> variables_of(const Code& code, std::string_view code_object) {
  std::vector<MemoryRegion> variables;
  for (const std::string& symbol : amd::variables_of(code_object)) {
    const auto host =
        std::ranges::find_if(code.variables, [&](const auto& known) { return known.second == symbol; });
    void* address = nullptr;
    std::size_t bytes = 0;
    const bool found =
        code.module != nullptr
            ? call("hipModuleGetGlobal", &address, &bytes, code.module, symbol.c_str()) == success
            : host != code.variables.end() && call("hipGetSymbolAddress", &address, host->first) == success &&
                  call("hipGetSymbolSize", &bytes, host->first) == success;
    if (found && bytes > 0)
      variables.push_back({std::bit_cast<std::uint64_t>(address), static_cast<std::int64_t>(bytes), symbol});
  }
  return variables;
}

std::unique_lock<std::recursive_mutex> lock_program() {
  return std::unique_lock(per_process<std::recursive_mutex>());
}

ProgramState& program() {
  static ProgramState& state = *new ProgramState;
  return state;
}

Status capture_launch(const Claim& claim, const LaunchCall& call_made, const KnownKernel& kernel,
                      const std::function<Status()>& launch) noexcept {
  std::unique_ptr<AddressedCapture> capture;
  const bool has_begun = try_quietly(claim, [&] {
    capture = std::make_unique<AddressedCapture>(claim, copy_to_host);
    begin(*capture, call_made, kernel);
  });
  const Status launched = launch();
  if (!has_begun) return launched;
  try_quietly(claim, [&] {
    check(launched, "launch the kernel in the program itself");
    check(call("hipDeviceSynchronize"), "run the kernel in the program itself");
    capture->write_after();
    capture->finish(0);
  });
  return launched;
}

Status intercept(const LaunchCall& call_made, const std::function<Status()>& launch) noexcept {
  std::optional<Status> status;
  guarded([&] {
    const std::unique_lock lock = lock_program();
    const auto known = program().kernels.find(call_made.kernel);
    if (known == program().kernels.end() || !is_wanted(known->second.symbol)) return;
    if (const std::optional<Claim> claim = claim_launch(known->second.symbol, is_in_graph(call_made.stream)))
      status = capture_launch(*claim, call_made, known->second, launch);
  });
  return status ? *status : launch();
}

}  // namespace warpsmith::agent::hip
