#include "dispatch/array_dispatcher.hpp"

#include <mutex>
#include <set>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/strings.hpp"
#include "device/opencl/memory.hpp"
#include "device/runtimes.hpp"
#include "dispatch/context.hpp"
#include "dispatch/host_runner.hpp"
#include "dispatch/request.hpp"

namespace warpsmith {
namespace {

std::shared_ptr<void> host_memory(std::int64_t bytes) {
  return std::make_shared_for_overwrite<std::uint64_t[]>(static_cast<std::size_t>(bytes / 8 + 1));
}

/// A dense copy with another type.
std::shared_ptr<void> converted(const MatrixView& from, ElementType type, char letter) {
  const auto [rows, columns] = from.shape;
  const std::int64_t row_bytes = columns * size_bytes(type);
  std::shared_ptr<void> memory = host_memory(rows * row_bytes);
  std::vector<double> values(static_cast<std::size_t>(columns));
  for (std::int64_t row = 0; row < rows; ++row) {
    poll_embedder();
    load_numbers(from.type,
                 static_cast<const char*>(from.data) + row * from.strides[0] * size_bytes(from.type),
                 from.strides[1], values.data(), columns);
    const std::int64_t stored =
        store_numbers(type, values.data(), static_cast<char*>(memory.get()) + row * row_bytes, columns);
    if (stored < columns) {
      fail(ErrorKind::bad_input, "{}[{}, {}] is {}, which {} cannot hold", letter, row, stored,
           values[static_cast<std::size_t>(stored)], name(type));
    }
  }
  return memory;
}

bool is_dense(const MatrixView& view) {
  return view.strides == std::array<std::int64_t, 2>{view.shape[1], 1};
}

/// Returns its pitch if it is read in place.
std::optional<std::int64_t> check_operand(const MatrixView& view, const Matrix& wanted, char letter,
                                          const DeviceInfo& device) {
  const auto [rows, columns] = view.shape;
  if (rows != wanted.rows || columns != wanted.columns) {
    fail(ErrorKind::bad_input, "{} is {} x {}, but this product needs {} x {}", letter, rows, columns,
         wanted.rows, wanted.columns);
  }
  if (!view.gpu) return std::nullopt;
  if (const std::string place = fmt::format("cuda:{}", *view.gpu); place != device.id)
    fail(ErrorKind::bad_input, "{} is on {}, but the dispatcher is on {}", letter, place, device.id);
  if (view.type != wanted.type) {
    fail(ErrorKind::bad_input, "{} is {}, and memory on the GPU is read in place; convert it to {} first",
         letter, name(view.type), name(wanted.type));
  }
  const std::int64_t pitch = rows == 1 ? columns : view.strides[0];
  if (pitch < columns || (columns > 1 && view.strides[1] != 1)) {
    fail(ErrorKind::bad_input,
         "{}'s rows are not contiguous; copy it, or pass its transpose with trans_{} set", letter,
         to_lower({&letter, 1}));
  }
  return pitch;
}

}  // namespace

class ArrayDispatcher::Session {
 public:
  explicit Session(const std::string& request) : id_(choose_device(request).device.id) {
    if (!id_.starts_with("opencl"))
      gpu_ = static_cast<int>(parse_integer(id_.substr(id_.find(':') + 1)).value());
    const Turn turn = take_turn();
    device_ = open_device(id_);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { release(device_); }

  /// While one exists, this thread has the device to itself, and its context is current.
  struct Turn {
    std::unique_lock<std::recursive_mutex> lock;
    std::shared_ptr<void> context;
  };
  Turn take_turn() {
    std::unique_lock lock(mutex_);
    const auto enter = id_.starts_with("hip") ? enter_hip_device : enter_primary_context;
    return {std::move(lock), gpu_ ? enter(*gpu_) : nullptr};
  }

  /// For destructors, which may run in any thread.
  template <typename Pointer>
  void release(Pointer& resource) noexcept {
    try {
      const Turn turn = take_turn();
      resource.reset();
    } catch (const std::exception&) {
      // The driver has shut down, or the context has faulted.
      resource.reset();
    }
  }

  Dispatcher join(DispatcherOptions options) {
    const Turn turn = take_turn();
    options.device = id_;
    return gpu_ ? Dispatcher(options) : join_opencl_device(*device_, options);
  }

  Device& device() { return *device_; }
  std::optional<int> gpu() const { return gpu_; }
  void* handle(const Buffer& buffer) const { return gpu_ ? buffer.address() : opencl::handle_of(&buffer); }

  /// Returns the operand's handle. A copy on the device is added to `keep`.
  const void* stage(const MatrixView& view, const Matrix& matrix, char letter,
                    std::vector<std::shared_ptr<Buffer>>& keep) {
    if (view.gpu) return view.data;
    const Buffer& buffer = *keep.emplace_back(device_->allocate(matrix.span_bytes()));
    const bool is_ready = view.type == matrix.type && is_dense(view);
    const std::shared_ptr<void> copy = is_ready ? nullptr : converted(view, matrix.type, letter);
    device_->write(buffer, 0, is_ready ? view.data : copy.get(), matrix.span_bytes());
    return handle(buffer);
  }

  double time_ns(const Operation& operation, const Operands& operands) {
    const std::shared_ptr<Buffer> workspace =
        device_->allocate(std::max<std::int64_t>(operation.workspace_bytes(), 1));
    const auto launch = [&] {
      operation.run(operands, {handle(*workspace), operation.workspace_bytes()}, device_->native_queue());
    };
    // A first launch may load or compile code.
    if (launched_.insert(operation.config() + operation.problem()).second) launch();
    device_->synchronize();
    return device_->record({Step{launch, true}})->run();
  }

 private:
  std::string id_;
  std::optional<int> gpu_;
  /// Recursive, since an embedder's signal handler may free a product in the middle of a call.
  std::recursive_mutex mutex_;
  std::unique_ptr<Device> device_;
  std::set<std::string> launched_;
};

ArrayDispatcher::ArrayDispatcher(DispatcherOptions options)
    : session_(std::make_shared<Session>(options.device)), dispatcher_(session_->join(std::move(options))) {}

ArrayDispatcher ArrayDispatcher::with_config(const KernelConfig& config) const {
  ArrayDispatcher narrowed = *this;
  narrowed.dispatcher_ = dispatcher_.with_config(config);
  narrowed.config_ = config;
  return narrowed;
}

void* ArrayDispatcher::cuda_stream() const {
  return session_->gpu() ? session_->device().native_queue() : nullptr;
}

GemmProblem ArrayDispatcher::problem(std::int64_t m, std::int64_t n, std::int64_t k) const {
  GemmProblem sized = sample_problem(config_);
  std::tie(sized.m, sized.n, sized.k) = std::tie(m, n, k);
  return sized;
}

bool ArrayDispatcher::is_supported(std::int64_t m, std::int64_t n, std::int64_t k) const {
  return dispatcher_.is_supported(problem(m, n, k));
}

std::string ArrayDispatcher::load_sample() const {
  return dispatcher_.prepare(sample_problem(config_)).config();
}

Product ArrayDispatcher::run(const MatrixView& a, const MatrixView& b, std::int64_t m, std::int64_t n,
                             std::int64_t k) const {
  Device& device = session_->device();
  GemmProblem request = problem(m, n, k);
  const Gemm gemm = to_gemm(request);
  request.lda = check_operand(a, gemm.a(), 'A', device.info());
  request.ldb = check_operand(b, gemm.b(), 'B', device.info());
  const Operation operation =
      dispatcher_.prepare(request, {a.gpu ? a.data : nullptr, b.gpu ? b.data : nullptr});

  const Session::Turn turn = session_->take_turn();
  const std::int64_t bytes = gemm.d().span_bytes();
  std::shared_ptr<Buffer> output = device.allocate(bytes);
  std::vector<std::shared_ptr<Buffer>> inputs;
  const Operands operands{.a = session_->stage(a, gemm.a(), 'A', inputs),
                          .b = session_->stage(b, gemm.b(), 'B', inputs),
                          .d = session_->handle(*output)};
  Product product{.type = gemm.out_type, .config = operation.config()};
  product.time_ns = session_->time_ns(operation, operands);

  if (a.gpu || b.gpu) {
    product.gpu = session_->gpu();
    product.data = std::shared_ptr<void>(operands.d, [session = session_, kept = std::move(output)](
                                                         void*) mutable { session->release(kept); });
    return product;
  }
  product.data = host_memory(bytes);
  device.read(product.data.get(), *output, 0, bytes);
  if (!is_integer(product.type) && product.type != ElementType::f16 && size_bytes(product.type) < 4) {
    product.data = converted({product.data.get(), product.type, {m, n}, {n, 1}}, ElementType::f32, 'D');
    product.type = ElementType::f32;
  }
  return product;
}

}  // namespace warpsmith
