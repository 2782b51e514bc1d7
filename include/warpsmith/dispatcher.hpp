// Runs Warpsmith's kernels on your memory and streams. docs/reference/library.md is the manual.
//
// This header needs C++17 and no GPU headers. Every failure is a std::runtime_error that says what to do.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// D = alpha * op(A) * op(B) + beta * C, row-major. Types are named as in problem lines: f32, f16x3, tf32,
/// f16, bf16, fp8, bf8, i8 and, for the output, i32.
struct GemmProblem {
  std::string dtype_a = "f16";
  std::string dtype_b;   ///< Empty is A's.
  std::string dtype_c;   ///< Of C and D. Empty is i32 for i8, f32 for tf32 and 8-bit floats, otherwise A's.
  bool trans_a = false;  ///< A is stored K x M.
  bool trans_b = false;  ///< B is stored N x K.
  std::int64_t m = 0, n = 0, k = 0;
  std::int64_t batch = 1;
  double alpha = 1;
  double beta = 0;
  /// Row pitches and batch strides in elements; dense where not given. A stride of 0 shares one input.
  std::optional<std::int64_t> lda, ldb, ldc, ldd;
  std::optional<std::int64_t> stride_a, stride_b, stride_c, stride_d;
};

/// Device pointers under CUDA and HIP, `cl_mem` under OpenCL. C is read only if beta is not 0. D overlaps
/// nothing, except that it may be C itself if the two have the same pitch and batch stride.
struct Operands {
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
};

/// The same for a problem with any number of tensors, in the order that its kind gives them. A GEMM's are A,
/// B, C and D, and then those of its epilogue.
using Tensors = std::vector<const void*>;

/// Device memory that a call may overwrite until its stream has passed it. It starts on a multiple of 256
/// bytes and needs no initial value. Calls on one stream may share it; calls on different streams may not.
struct Workspace {
  void* memory = nullptr;
  std::int64_t bytes = 0;
};

/// Narrows a dispatcher to one kind of GEMM, and steers its choice of kernel.
struct KernelConfig {
  std::string dtype_a = "f16";  ///< These five are as in `GemmProblem`. Other problems are unsupported.
  std::string dtype_b;
  std::string dtype_c;
  bool trans_a = false;
  bool trans_b = false;
  /// Prefers the kernels with this tile, or failing that the nearest. 0 leaves a side open.
  int tile_m = 0, tile_n = 0, tile_k = 0;
  std::string name;      ///< Runs this configuration, as `bench` prints it, and never another.
  std::string gfx_arch;  ///< If given, the device must have this architecture, such as "sm_90".
  /// Composable Kernel's names, taken as preferences. On AMD's GPUs they name our own pipelines and
  /// schedulers. Elsewhere "mem" prefers the most stages of shared memory, "compv3" the fewest, and "compv4"
  /// the cost model's number.
  std::string pipeline;
  /// "interwave" prefers warpgroups that take tiles in turns, and "intrawave" those that work on one.
  std::string scheduler;
};

struct DispatcherOptions {
  /// "cuda" is the calling thread's current context, or else the first GPU's primary one. "cuda:N" is the
  /// current context if it is on that GPU, or else its primary one. "hip" is the thread's current AMD GPU,
  /// and "hip:N" that one. "opencl" needs `opencl_context`, and takes its first device; "opencl:N" takes the
  /// one that `warpsmith devices` lists so.
  std::string device = "cuda";
  void* opencl_context = nullptr;  ///< A `cl_context`.
  bool use_tuning = true;
  std::string tuning_db;  ///< Empty is the one that `warpsmith tune` fills by default, if it exists.
};

/// What `warpsmith tune` found for one problem on this device.
struct TuningRecord {
  std::string problem;  ///< The canonical line.
  std::string config;   ///< The winner. Empty if there is none, or if its kernel has changed since.
  std::string note;     ///< Why a stored winner no longer counts.
  double median_ns = 0;
  std::string vendor;  ///< The library that was timed in turns with the winner; empty if none was.
  double vendor_ns = 0;
  double speedup_over_vendor = 0;
  bool beats_vendor = false;  ///< The winner was clearly more than 1% faster.
  /// The same three against the best that the library's heuristic proposes. That is what a program gets from
  /// the library unless it searches the library's configurations, as `tune` does for the three above.
  double heuristic_ns = 0;
  double speedup_over_heuristic = 0;
  bool beats_heuristic = false;
};

/// One problem with its kernel loaded. Copies are cheap, and threads may share one.
class Operation {
 public:
  /// Enqueues the work on a `cudaStream_t` or an in-order `cl_command_queue`. Under CUDA it neither allocates
  /// nor waits, and can be captured in a graph. The operands must be as aligned as the kernel needs.
  void run(const Operands& operands, const Workspace& workspace, void* stream) const;
  void run_tensors(const Tensors& tensors, const Workspace& workspace, void* stream) const;

  std::int64_t workspace_bytes() const;
  int alignment_bytes() const;
  const std::string& problem() const;  ///< The canonical line.
  const std::string& config() const;
  bool is_tuned() const;
  /// Why a tuned or a faster kernel was passed over, or this one could not be checked; usually empty.
  const std::string& note() const;

 private:
  friend class Dispatcher;
  struct State;
  explicit Operation(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Chooses, compiles and remembers kernels for one context. Copies share all of that, and threads may share
/// one. Kernels stay loaded while it or their `Operation` lives, which must be as long as any work or graph
/// that uses them.
class Dispatcher {
 public:
  /// Reads the tuning database, once.
  explicit Dispatcher(const DispatcherOptions& options = {});

  /// A dispatcher in the same context that follows `config`.
  Dispatcher with_config(const KernelConfig& config) const;

  /// Compiles and checks nothing. Where it is false, `prepare` throws the reason.
  bool is_supported(const GemmProblem& problem) const;

  /// The best kernel for operands aligned as those in `like` are, null ones counting as fully aligned. It
  /// is chosen and loaded by the first call, and looked up by later ones.
  ///
  /// On an architecture or with a compiler that Warpsmith has not been run on, a kernel is checked once
  /// before its first use, which allocates and waits. One that fails is passed over.
  Operation prepare(const GemmProblem& problem, const Operands& like = {}) const;
  /// The same for any problem line that stands for one problem.
  Operation prepare(std::string_view problem_line, const Operands& like = {}) const;
  Operation prepare_tensors(std::string_view problem_line, const Tensors& like) const;

  /// For a program that times a few kernels itself: the tuned winner if there is one, and then the cost
  /// model's best, each with another tile. Compiles nothing.
  std::vector<std::string> shortlist(std::string_view problem_line, std::size_t count) const;
  /// Loads this configuration and never another. Threads that call it compile side by side.
  Operation prepare_config(std::string_view problem_line, const std::string& config) const;

  void run(const GemmProblem& problem, const Operands& operands, const Workspace& workspace,
           void* stream) const {
    prepare(problem, operands).run(operands, workspace, stream);
  }

  /// Compiles nothing. The winner is what `prepare` gives for aligned operands, unless a `KernelConfig`
  /// steers it or it fails its check.
  TuningRecord tuning(std::string_view problem_line) const;
  /// The canonical lines on which a winner beat the vendor's heuristic on this device, even if its kernel has
  /// changed since.
  std::vector<std::string> won_problems() const;

  const std::string& arch() const;  ///< "sm_90" under CUDA; "cpu" or "gpu" under OpenCL.

 private:
  class State;
  explicit Dispatcher(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace warpsmith
