#include "reproducer/swap_protocol.hpp"

#include <fstream>

#include "base/json_fields.hpp"

namespace warpsmith {

WARPSMITH_JSON_FIELDS(ScalarField, argument, at, bytes, role, exponent_bits)
WARPSMITH_JSON_FIELDS(SwapSettings, symbol, shape, any_geometry, variant_symbol, variant_shape, variant_path,
                      variant_is_source, build_options, variables, program, check, check_time_s, scalars)

std::map<LaunchFate, std::int64_t> read_swap_logs(const Path& agent_folder) {
  std::map<LaunchFate, std::int64_t> counts;
  for (const auto& entry : std::filesystem::directory_iterator(agent_folder)) {
    if (entry.path().extension() != swap_log_extension) continue;
    std::ifstream log(entry.path());
    for (char letter = 0; log.get(letter);) ++counts[static_cast<LaunchFate>(letter)];
  }
  return counts;
}

}  // namespace warpsmith
