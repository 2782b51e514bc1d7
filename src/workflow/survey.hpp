// What this machine offers: devices, their libraries and their ceilings.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "device/runtimes.hpp"
#include "measure/timing/roofline.hpp"

namespace warpsmith {

struct LibraryStatus {
  std::string name;
  std::string version;
  std::string missing;  ///< Why it cannot be used, and what to install; empty if it can.
};

struct SurveyedDevice {
  DeviceInfo info;
  std::vector<LibraryStatus> libraries;
  std::optional<Ceilings> ceilings;
};

struct Survey {
  std::vector<SurveyedDevice> devices;
  std::vector<Inventory::Absence> absences;
};

Survey survey_machine(const Inventory& inventory, bool measure,
                      const std::function<void(const std::string&)>& warn);

}  // namespace warpsmith
