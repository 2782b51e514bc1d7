// Where the tests' own files are.
#pragma once

#include "base/files/files.hpp"

namespace warpsmith::test {

Path tests_folder();

}  // namespace warpsmith::test
