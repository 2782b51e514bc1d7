#include "generate/attention/flash_model.hpp"

namespace warpsmith {

std::vector<Estimate> flash_estimates(const Attention&, const DeviceInfo&) { return {}; }
std::vector<Estimate> flash_mma_estimates(const Attention&, const DeviceInfo&) { return {}; }

}  // namespace warpsmith
