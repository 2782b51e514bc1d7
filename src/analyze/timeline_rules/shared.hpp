// What several of the timeline's rules need.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <optional>

#include "analyze/commands.hpp"
#include "analyze/operators/traced_product.hpp"
#include "analyze/rule.hpp"
#include "base/text/quantities.hpp"

namespace warpsmith {

/// Recorded idle time of one cause, over all devices.
double recorded_idle_ns(const Context& context, IdleCause cause);

/// Claims what the chosen waits cost: the device's idleness after them and, because they keep the host from
/// running ahead, as great a part of its idleness between launches. Returns how many were chosen.
std::int64_t claim_stalls(Finding& finding, const Timeline& timeline, Share share,
                          const std::function<bool(const Stall&)>& chosen);

/// The pauses in which the host seems to copy a large input to a pinned buffer, from which it then goes to
/// the device: such a copy follows each, and the pause is as long as a CPU takes over that many bytes.
std::vector<HostPause> staging_pauses(const Context& context, const Timeline& timeline);

double total_idle_ns(const std::vector<HostPause>& pauses);

/// The share of `before_ns` that is saved by coming down to each of three times.
Share share_down_to(double before_ns, double slowest_ns, double likely_ns, double fastest_ns);

/// Claims a group's launches as if all but their fixed cost of starting ran so many times faster.
void claim_faster(Finding& finding, const KernelGroup& group, double low, double likely, double high);

/// Names the groups, costliest first, and returns "N launches of K take T, P of the steady state.".
std::string name_groups(const Context& context, const std::vector<const KernelGroup*>& groups,
                        Finding& finding);

/// The part of all steady work that so many launches are.
double part_of_work(const Context& context, std::size_t launches);

std::vector<WorkId> communication_of(const Context& context, const Timeline& timeline);

NextCommand confirm_command(const Context& context);

NextCommand bench_command(std::string description, std::string_view type, const TracedProduct& shape);

/// From the framework's operator, if that is a matrix product and its shapes were recorded.
std::optional<TracedProduct> product_shape(const Context& context, const KernelGroup& group);

}  // namespace warpsmith
