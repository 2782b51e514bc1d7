// A new kind of problem needs a line in each of three tables. Everything else then works on its signature.
#include "butterfly.hpp"

#include "../fixture.hpp"
#include "bench/bench_case.hpp"
#include "bench/tune_case.hpp"
#include "generate/provider.hpp"
#include "vendor/vendors.hpp"

namespace warpsmith::test {
namespace {

using testing::HasSubstr;

class NewKind : public DispatchTest {
 protected:
  static void SetUpTestSuite() {
    line_readers().emplace(Butterfly::kind.verb, read_butterfly);
    reference_models().add(butterfly_reference_model);
    kernel_families().add(butterfly_families);
  }

  const std::string line = "butterfly -n 100003";
  const TimingSettings timing{.warm = true, .stop = {.warmup_turns = 1, .samples = 3}, .retries = 0};
  const Announce unheard = [](const auto&) {};
};

TEST_P(NewKind, IsReadFromItsLine) {
  const Problem problem = parse_problem(line);
  EXPECT_EQ(problem, Problem(Butterfly{100003}));
  EXPECT_NE(problem, Problem(make_gemm(ElementType::f32, 1, 1, 1)));
  EXPECT_EQ(problem.signature().moved_bytes(), 5 * 4 * 100003);
}

TEST_P(NewKind, IsCheckedInEveryOutputAndTimed) {
  const auto right = make_generator(device());
  const auto wrong = make_fixed_generator(device(), "butterfly_sign");
  const auto library = find_vendor(on_cpu() ? "onednn" : "cublaslt")->make(device());
  const std::vector<Result> results =
      bench_case(device(), parse_problem(line), {right.get(), wrong.get(), library.get()}, timing, unheard);
  EXPECT_THAT(results[0].samples_ns, testing::SizeIs(3)) << results[0].reason;
  EXPECT_EQ(results[1].status, Status::wrong);
  EXPECT_THAT(results[1].reason, HasSubstr("1 of 100003 elements wrong on integer data; bottom[7] is"));
  EXPECT_EQ(results[2].status, Status::unsupported);
  EXPECT_THAT(results[2].reason, HasSubstr("takes no butterflies"));
}

TEST_P(NewKind, IsTuned) {
  const SearchRequest request{
      parse_problem(line), {{"butterfly_sign"}, {"butterfly_right"}}, {.timing = timing}};
  const Search search = tune_case(device(), request, unheard);
  EXPECT_EQ(search.result.config, "butterfly_right");
  EXPECT_EQ(search.trials[0].status, Status::wrong);
}

TEST_P(NewKind, IsDispatched) {
  const Operation operation = Dispatcher(options()).prepare_tensors(line, {});
  const auto tensors_of = [&](const BufferSet& set) {
    Tensors tensors;
    for (const std::shared_ptr<Buffer>& buffer : set) tensors.push_back(handle(buffer));
    return tensors;
  };
  Calls calls([&](const BufferSet& set) { operation.run_tensors(tensors_of(set), {}, queue()); });
  EXPECT_EQ(check_problem(device(), parse_problem(line), calls).fault, "");

  const Checker buffers(device(), parse_problem(line));
  Tensors tensors = tensors_of(buffers.sets().front());
  const auto complaint = [&] {
    return error_of(ErrorKind::bad_input, [&] { operation.run_tensors(tensors, {}, queue()); });
  };
  tensors[Butterfly::bottom] = tensors[Butterfly::top];
  EXPECT_THAT(complaint(), HasSubstr("bottom is the same memory as top"));
  tensors[Butterfly::w] = nullptr;
  EXPECT_THAT(complaint(), HasSubstr("w is null"));
  tensors.pop_back();
  EXPECT_THAT(complaint(), HasSubstr("has 5 tensors, not 4"));
}

ON_CPU(NewKind);
ON_GPU(NewKind);

}  // namespace
}  // namespace warpsmith::test
