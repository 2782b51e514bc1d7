#include "device/opencl/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text/strings.hpp"

namespace warpsmith::opencl {
namespace {

std::string size_text(std::int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// Fresh pages of the host. Huge ones are asked for, since TLB misses would otherwise vary from run to run.
class HostPages {
 public:
  explicit HostPages(std::int64_t bytes) {
    constexpr std::int64_t huge_page_bytes = 2 * mebibyte;
    const bool huge = bytes >= huge_page_bytes;
    const std::size_t used_bytes = huge ? round_up(bytes, huge_page_bytes) : bytes;
    mapped_bytes_ = used_bytes + (huge ? huge_page_bytes : 0);
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) {
      fail(ErrorKind::unsupported, "cannot allocate {} of host memory: {}", size_text(bytes), errno_text());
    }
    start_ = mapping_;
    if (huge) {
      std::size_t space = mapped_bytes_;
      std::align(huge_page_bytes, used_bytes, start_, space);
      madvise(start_, used_bytes, MADV_HUGEPAGE);  // Advice only: small pages work too.
    }
  }
  HostPages(const HostPages&) = delete;
  HostPages& operator=(const HostPages&) = delete;
  ~HostPages() { munmap(mapping_, mapped_bytes_); }

  char* start() const { return static_cast<char*>(start_); }

 private:
  void* mapping_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  void* start_ = nullptr;
};

class Allocation {
 public:
  Allocation(Queue& queue, const DeviceInfo& info, std::int64_t bytes, std::int64_t& used_bytes)
      : queue_(queue), bytes_(bytes), used_bytes_(used_bytes) {
    // OpenCL has no empty buffers, and some CPU drivers copy one that is not made of whole cache lines.
    const std::int64_t padded_bytes = round_up(std::max<std::int64_t>(bytes, 1), 64);
    if (info.is_cpu) pages_ = std::make_unique<HostPages>(padded_bytes);
    cl_int status = CL_SUCCESS;
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (pages_ ? CL_MEM_USE_HOST_PTR : 0);
    memory_.reset(api().clCreateBuffer(queue.context(), flags, padded_bytes, address(0), &status));
    if (status == CL_SUCCESS && !pages_) status = commit();
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
      fail(ErrorKind::unsupported, "{} has too little memory left for {}", info.name, size_text(bytes));
    }
    check(status, "clCreateBuffer");
    used_bytes_ += bytes_;
  }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    // The driver keeps its own memory alive for commands in flight, but cannot keep ours.
    if (pages_) api().clFinish(queue_.handle());
    used_bytes_ -= bytes_;
  }

  cl_mem handle() const { return memory_.get(); }
  std::int64_t alignment_bytes() const { return queue_.alignment_bytes(); }
  void* address(std::int64_t offset_bytes) const { return pages_ ? pages_->start() + offset_bytes : nullptr; }

 private:
  /// A first write makes the driver find the memory now.
  cl_int commit() const {
    const char zero = 0;
    return api().clEnqueueWriteBuffer(queue_.handle(), handle(), CL_TRUE, 0, 1, &zero, 0, nullptr, nullptr);
  }

  Queue& queue_;
  std::int64_t bytes_;
  std::int64_t& used_bytes_;
  std::unique_ptr<HostPages> pages_;
  Owned<cl_mem> memory_;
};

class OpenClBuffer final : public Buffer {
 public:
  OpenClBuffer(std::shared_ptr<Allocation> allocation, std::int64_t offset_bytes, std::int64_t bytes)
      : allocation_(std::move(allocation)), offset_bytes_(offset_bytes), bytes_(bytes) {
    if (offset_bytes == 0 || bytes == 0) return;
    const cl_buffer_region part{static_cast<std::size_t>(offset_bytes), static_cast<std::size_t>(bytes)};
    part_ = create("clCreateSubBuffer", api().clCreateSubBuffer, allocation_->handle(), 0,
                   CL_BUFFER_CREATE_TYPE_REGION, &part);
  }

  std::int64_t size_bytes() const override { return bytes_; }
  void* address() const override { return allocation_->address(offset_bytes_); }

  std::shared_ptr<Buffer> slice(std::int64_t offset_bytes, std::int64_t bytes) const override {
    if (offset_bytes % allocation_->alignment_bytes() != 0) {
      fail(ErrorKind::failed, "a slice starts at byte {}, which is not a multiple of {}", offset_bytes,
           allocation_->alignment_bytes());
    }
    return std::make_shared<OpenClBuffer>(allocation_, region(offset_bytes, bytes).offset_bytes, bytes);
  }

  Region region(std::int64_t offset_bytes, std::int64_t bytes) const {
    if (offset_bytes < 0 || bytes < 0 || bytes > bytes_ - offset_bytes) {
      fail(ErrorKind::failed, "{} bytes at offset {} lie outside a buffer of {} bytes", bytes, offset_bytes,
           bytes_);
    }
    return {allocation_->handle(), static_cast<std::size_t>(offset_bytes_ + offset_bytes)};
  }

  cl_mem handle() const { return offset_bytes_ == 0 && bytes_ > 0 ? allocation_->handle() : part_.get(); }

 private:
  std::shared_ptr<Allocation> allocation_;
  std::int64_t offset_bytes_;
  std::int64_t bytes_;
  Owned<cl_mem> part_;
};

}  // namespace

Region region_of(const Buffer& buffer, std::int64_t offset_bytes, std::int64_t bytes) {
  return dynamic_cast<const OpenClBuffer&>(buffer).region(offset_bytes, bytes);
}

cl_mem handle_of(const Buffer* buffer) {
  return buffer != nullptr ? dynamic_cast<const OpenClBuffer&>(*buffer).handle() : nullptr;
}

std::shared_ptr<Buffer> Allocator::allocate(std::int64_t bytes) {
  if (bytes < 0) fail(ErrorKind::failed, "cannot allocate {} bytes", bytes);
  if (bytes > info_.max_allocation_bytes) {
    fail(ErrorKind::unsupported, "a buffer of {} is more memory than {} allows in one piece, which is {}",
         size_text(bytes), info_.name, size_text(info_.max_allocation_bytes));
  }
  if (bytes > info_.memory_bytes - used_bytes_) {
    fail(ErrorKind::unsupported, "{} has too little memory left for {}: {} of {} are in use", info_.name,
         size_text(bytes), size_text(used_bytes_), size_text(info_.memory_bytes));
  }
  return std::make_shared<OpenClBuffer>(std::make_shared<Allocation>(queue_, info_, bytes, used_bytes_), 0,
                                        bytes);
}

}  // namespace warpsmith::opencl
