// The commands and flags of kerncap, perfxpert and perfRunner that are no option of ours.
#pragma once

#include <string>
#include <vector>

namespace warpsmith::cli {

/// Takes the words before any "--". Those that have another spelling here get it, and those that only choose
/// how much is logged are dropped. Throws `bad_input`, saying what to use instead, for a job that we do
/// otherwise or not at all.
std::vector<std::string> in_our_words(std::vector<std::string> words);

}  // namespace warpsmith::cli
