// `warpsmith mcp`: gives its process over to the Python script that serves coding agents.
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/files/installation.hpp"
#include "base/files/paths.hpp"
#include "base/process/programs.hpp"
#include "cli/command.hpp"

namespace warpsmith::cli::mcp_command {
namespace {

/// A build folder has a Python of its own, into which ./dev puts the SDK.
Path choose_python(const std::string& named) {
  const Path builds_own = named.empty() ? if_program(installation_folder() / "venv/bin/python") : Path();
  const std::string name = named.empty() ? "python3" : named;
  Path python = builds_own.empty() ? find_on_path(name) : builds_own;
  if (python.empty())
    fail(ErrorKind::missing, "there is no program {}; name a Python that has the MCP SDK with --python",
         name);
  return python;
}

int serve_agents(const std::string& named_python) {
  const Path script = installation_folder() / "lib/warpsmith/mcp_server.py";
  if (!is_file(script)) {
    fail(ErrorKind::missing, "{} is missing; keep lib/warpsmith beside the folder that holds warpsmith",
         script.string());
  }
  const Path python = choose_python(named_python);
  execl(python.c_str(), python.c_str(), script.c_str(), command_path().c_str(), nullptr);
  fail(ErrorKind::missing, "cannot run {}: {}", python.string(), errno_text());
}

Action declare(Options& options) {
  const auto python = std::make_shared<std::string>();
  options.option("--python", "PROGRAM", *python,
                 "The Python that has the MCP SDK (default: the one that Warpsmith is installed in)");
  options.footer("A coding agent starts this itself. It opens no network port.");
  return [python] { return serve_agents(*python); };
}

const Command command("mcp", "Serve the loop to a coding agent, over MCP on standard input and output",
                      declare);

}  // namespace
}  // namespace warpsmith::cli::mcp_command
