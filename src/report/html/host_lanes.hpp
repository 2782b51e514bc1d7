// Chooses what the timeline shows of the host: for its busiest threads, their ranges, operators and calls.
#pragma once

#include <string>
#include <vector>

#include "report/plot/drawing.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

struct HostLane {
  struct Item {
    Span span;
    StringId name = 0;
    StringId shapes = 0;  ///< An operator's.
    Ink ink = Ink::neutral;
  };

  Index host = 0;
  std::string title;
  std::vector<Item> items;  ///< Never empty.
};

/// From the outermost ranges of each thread down to its calls.
std::vector<HostLane> host_lanes(const Trace& trace);

}  // namespace warpsmith
