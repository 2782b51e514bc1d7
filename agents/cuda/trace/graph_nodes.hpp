// Records when and by which thread each node of a graph was made, so that the work of its replays can be
// given the operator that was running then.
#pragma once

#include <cupti.h>

namespace warpsmith::agent::cuda {

/// Enables the callbacks, or warns that this CUPTI lacks them.
void watch_graph_nodes(CUpti_SubscriberHandle subscriber);

/// Takes the data of those callbacks.
void write_graph_node(CUpti_CallbackId id, const CUpti_ResourceData& resource);

}  // namespace warpsmith::agent::cuda
