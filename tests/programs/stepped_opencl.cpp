// An OpenCL program for the tests of swap. It launches one kernel as its arguments say, and prints the sum of
// what that leaves.
//
//   NAME=VALUE      Sets threads, terms, shift, keep, gain or step for the launches that follow.
//   open=0|1        Sets a word in device memory, without which the kernel does nothing.
//   input=X         Fills the input with a pattern times X, and `output=X` the output.
//   in_place        Passes the output as the input too.
//   run             Launches once.
//   decay=N         Launches N times, with `keep` and `gain` falling.
//   count=N         Launches N times, with `step` rising.
#include <algorithm>
#include <map>
#include <string>

#include "opencl_session.hpp"

namespace {

constexpr const char* source = R"(
typedef struct { int step; float gain; } Schedule;
kernel void update(global const float* in, global float* out, global const float* table, global const int* open,
                   int terms, int shift, float keep, Schedule schedule) {
  const int i = get_global_id(0);
  if (!*open) return;
  float sum = 0;
  for (int j = 0; j < terms; ++j) sum += table[(i + j + shift) & 255];
  out[i] = keep * out[i] + schedule.gain * in[i] * sum + schedule.step % 3;
})";

class Program {
 public:
  Program() {
    fill(in_, 1);
    fill(out_, 0.5);
    fill(table_, 0.25);
    obey("open", 1);
  }

  void obey(const std::string& word, double value) {
    if (word == "run") {
      launch();
    } else if (word == "decay" || word == "count") {
      for (int i = 0; i < value; ++i) {
        launch();
        if (word == "count") {
          ++settings_["step"];
        } else {
          for (const char* name : {"keep", "gain"}) settings_[name] *= 0.9999;
        }
      }
    } else if (word == "in_place") {
      in_ = out_;
    } else if (word == "input" || word == "output") {
      fill(word == "input" ? in_ : out_, value);
    } else if (word == "open") {
      const int is_open = static_cast<int>(value);
      write(open_, &is_open, sizeof is_open);
    } else {
      settings_.at(word) = value;
    }
  }

  void print_sum() const {
    std::array<float, count> values{};
    check(clEnqueueReadBuffer(session_.queue, out_, CL_TRUE, 0, sizeof values, values.data(), 0, nullptr,
                              nullptr));
    std::printf("sum %.5g\n", std::accumulate(values.begin(), values.end(), 0.0));
  }

 private:
  void write(cl_mem buffer, const void* data, std::size_t bytes) const {
    check(clEnqueueWriteBuffer(session_.queue, buffer, CL_TRUE, 0, bytes, data, 0, nullptr, nullptr));
  }

  void fill(cl_mem buffer, double scale) const {
    std::array<float, count> values{};
    std::ranges::generate(
        values, [&, i = 0]() mutable { return static_cast<float>(scale * (++i * 37 % 101) / 101); });
    write(buffer, values.data(), sizeof values);
  }

  void launch() {
    const auto integer = [&](const char* name) { return static_cast<int>(settings_[name]); };
    const struct {
      int step;
      float gain;
    } schedule{integer("step"), static_cast<float>(settings_["gain"])};
    session_.launch(with(kernel_, in_, out_, table_, open_, integer("terms"), integer("shift"),
                         static_cast<float>(settings_["keep"]), schedule),
                    integer("threads"));
  }

  Session session_;
  cl_kernel kernel_ = session_.kernel("update", session_.built(session_.text(source), ""));
  cl_mem in_ = session_.buffer(0);
  cl_mem out_ = session_.buffer(0);
  cl_mem table_ = session_.buffer(0);
  cl_mem open_ = session_.buffer(0);
  std::map<std::string, double> settings_{{"threads", count}, {"terms", 4},   {"shift", -1},
                                          {"keep", 0.5},      {"gain", 0.75}, {"step", 0}};
};

}  // namespace

int main(int argc, char** argv) {
  Program program;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const std::size_t equals = word.find('=');
    program.obey(word.substr(0, equals),
                 equals != std::string::npos ? std::stod(word.substr(equals + 1)) : 0);
  }
  program.print_sum();
}
