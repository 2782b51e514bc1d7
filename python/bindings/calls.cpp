#include "calls.hpp"

#include "base/process/interrupt.hpp"

namespace warpsmith::python {
namespace {

void log(const char* level, const std::string& message) {
  const nb::gil_scoped_acquire locked;
  nb::module_::import_("logging").attr("getLogger")("warpsmith").attr(level)("%s", to_str(message));
}

}  // namespace

void run_unlocked(const std::function<void()>& work) {
  std::exception_ptr raised;
  try {
    const nb::gil_scoped_release released;
    const Embedder python([&] {
      const nb::gil_scoped_acquire locked;
      if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(nb::python_error());
      return raised != nullptr;
    });
    work();
  } catch (const std::exception&) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
}

void warn(const std::string& message) { log("warning", message); }
void inform(const std::string& message) { log("info", message); }

nb::str to_str(std::string_view text) {
  return nb::str(nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace"));
}

}  // namespace warpsmith::python
