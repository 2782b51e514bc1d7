// Writes a trace's operators, each beside its floor.
#pragma once

#include <span>

#include "analyze/operators/operator_totals.hpp"
#include "base/json.hpp"
#include "report/table.hpp"

namespace warpsmith {

Json operators_json(std::span<const OperatorTotal> operators);

/// The first `most` of them. Shares are of the steady-state time of all.
Table operator_table(std::span<const OperatorTotal> operators, std::size_t most);

}  // namespace warpsmith
