#include "device/device.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

std::shared_ptr<Module> Device::build(const KernelSource& source) {
  const std::string key = content_hash(source.text) + join(source.options, "\n");
  for (const auto& [known, module] : modules_) {
    if (known == key) return module;
  }
  return modules_.emplace_back(key, load(compile_cached(compiler(), source))).second;
}

std::shared_ptr<Buffer> Device::scratch(std::int64_t bytes) {
  if (!info().is_cpu) return allocate(bytes);
  std::shared_ptr<Buffer> shared = scratch_.lock();
  if (!shared || shared->size_bytes() < bytes) scratch_ = shared = allocate(bytes);
  return shared;
}

std::optional<std::vector<std::shared_ptr<Buffer>>> Device::allocate_at(
    const std::vector<AddressRange>& /*ranges*/) {
  fail(ErrorKind::unsupported, "{} cannot place memory at a given address", info().id);
}

TileMap Device::encode(const TileMapSpec& /*spec*/, void* /*address*/) const {
  fail(ErrorKind::unsupported, "{} has no tensor copy engine", info().name);
}

}  // namespace warpsmith
