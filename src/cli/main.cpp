#include <csignal>

#include "cli/command.hpp"

int main(int argc, char** argv) {
  // An ignored SIGCHLD is inherited, and would cost a driver the status of the compiler or linker that it
  // runs.
  std::signal(SIGCHLD, SIG_DFL);
  return warpsmith::cli::run(argc, argv);
}
