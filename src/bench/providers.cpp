#include "bench/providers.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "bench/vendor_search.hpp"
#include "generate/provider.hpp"
#include "generate/typed_config.hpp"
#include "vendor/amd/driver_lineup.hpp"
#include "vendor/vendors.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view config_prefix = "warpsmith:";

bool is_ours(const std::string& name) {
  return name == "warpsmith" || name == "untuned" || name.starts_with(config_prefix);
}

std::unique_ptr<Provider> make_provider(Device& device, const std::string& name, const TuningTable& tuning) {
  if (name == "warpsmith") return make_generator(device, tuning);
  if (name == "untuned") return make_untuned_generator(device);
  if (is_ours(name)) return make_fixed_generator(device, typed_config(name.substr(config_prefix.size())));
  for (const VendorLibrary& vendor : vendors()) {
    if ((name == "vendor" || name == vendor.name) && vendor.serves(device.info()))
      return tuning.empty() ? vendor.make(device) : with_stored_configs(vendor.make(device), tuning);
  }
  fail(ErrorKind::missing, "there is no {} library for {} ({}); 'warpsmith devices' lists those there are",
       name, device.info().id, device.info().name);
}

void add(Lineup& lineup, Device& device, const std::string& name, const TuningTable& tuning) {
  std::unique_ptr<Provider> provider = make_provider(device, name, tuning);
  const auto same = [&](const auto& other) { return other->name() == provider->name(); };
  if (std::ranges::any_of(lineup.providers, same)) return;
  if (!is_ours(name) && lineup.baseline.empty()) lineup.baseline = provider->name();
  lineup.providers.push_back(std::move(provider));
}

}  // namespace

void require_provider_name(const std::string& name) {
  std::vector<std::string> known{"warpsmith", "untuned", "vendor"};
  for (const VendorLibrary& vendor : vendors()) known.emplace_back(vendor.name);
  for (const AmdDriver& driver : amd_drivers()) known.emplace_back(driver.name);
  if (!is_ours(name) && std::ranges::find(known, name) == known.end()) {
    fail(ErrorKind::bad_input, "'{}' is not a provider; choose from {}", name, join(known, ", "));
  }
}

std::vector<std::string> with_vendors_named(const std::vector<std::string>& names, const DeviceInfo& device,
                                            const std::vector<Problem>& problems) {
  std::vector<std::string> libraries;
  for (const VendorLibrary& vendor : vendors()) {
    const auto has = [&vendor](const Problem& problem) { return vendor.has(problem); };
    if (vendor.serves(device) && std::ranges::any_of(problems, has)) libraries.emplace_back(vendor.name);
  }
  std::vector<std::string> named;
  for (const std::string& name : names) {
    std::ranges::copy(name == "vendor" && !libraries.empty() ? libraries : std::vector{name},
                      std::back_inserter(named));
  }
  return named;
}

std::vector<std::string> providers_for(std::vector<std::string> names, const Problem& problem) {
  const auto library_that = [&problem](bool has) {
    return [&problem, has](const std::string& name) {
      const VendorLibrary* vendor = find_vendor(name);
      return vendor != nullptr && vendor->has(problem) == has;
    };
  };
  if (std::ranges::any_of(names, library_that(true))) std::erase_if(names, library_that(false));
  return names;
}

Lineup make_lineup(Device& device, const std::vector<std::string>& names,
                   const std::vector<std::string>& if_any, const TuningTable& tuning) {
  Lineup lineup;
  for (const std::string& name : names) add(lineup, device, name, tuning);
  for (const std::string& name : if_any) {
    try {
      add(lineup, device, name, tuning);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::missing) throw;
      lineup.warnings.push_back(fmt::format("there is nothing to compare with: {}", error.what()));
    }
  }
  return lineup;
}

}  // namespace warpsmith
