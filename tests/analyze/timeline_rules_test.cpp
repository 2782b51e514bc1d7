// Each fault is played with and without its fix. The rule must come first for the one, with the true speed-up
// in its range, and be quiet for the other.
#include "analyze/scene.hpp"
#include "base/arithmetic.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using test::Scene;
using testing::HasSubstr;

constexpr const char* product = "nvjet_sm90_tst_256x128_64x4";
constexpr const char* pointwise = "void at::native::vectorized_elementwise_kernel<4, F>(int)";

/// `step(scene, is_fixed)`.
using Step = std::function<void(Scene&, bool)>;

Recommendation expect_found(std::string_view id, const Step& step, const char* vendor = "NVIDIA") {
  Scene faulty(vendor);
  Scene fixed(vendor);
  faulty.repeat(12, [&] { step(faulty, false); });
  fixed.repeat(12, [&] { step(fixed, true); });
  const double speedup = static_cast<double>(faulty.now_ns()) / static_cast<double>(fixed.now_ns());
  Recommendation found = faulty.advice(id);
  EXPECT_EQ(faulty.first_id(), id);
  EXPECT_NE(found.priority, Priority::info);
  EXPECT_LE(found.speedup_low, speedup);
  EXPECT_GE(found.speedup_high, speedup);
  EXPECT_EQ(fixed.advice(id).priority, Priority::info);
  return found;
}

void many_launches(Scene& scene, bool fixed) {
  for (int i = 0; i < (fixed ? 1 : 100); ++i) {
    scene.think(10);
    scene.launch("small", fixed ? 500 : 4);
  }
}

TEST(LaunchOverhead, IsFoundAndWordedForTheVendor) {
  EXPECT_THAT(expect_found("launch_overhead", many_launches).suggestion, HasSubstr("CUDA graph"));
  EXPECT_THAT(expect_found("launch_overhead", many_launches, "AMD").suggestion, HasSubstr("HIP graph"));
}

TEST(LaunchOverhead, IsNotBlamedForWhatTheProfilerAdds) {
  const auto advice = [](const char* source) {
    Scene scene("NVIDIA", source);
    scene.repeat(5, [&] {
      for (int i = 0; i < 100; ++i) {
        scene.think(26);
        scene.launch("k", 20);
      }
    });
    return scene.advice("launch_overhead");
  };
  EXPECT_NE(advice("warpsmith").priority, Priority::info);
  EXPECT_EQ(advice("kineto").priority, Priority::info);
}

TEST(HostSync, IsFoundRatherThanLaunchOverhead) {
  const Recommendation found = expect_found("host_sync", [](Scene& scene, bool fixed) {
    for (int i = 0; i < 30; ++i) {
      scene.think(15);
      scene.launch(product, 30);
      if (fixed) continue;
      scene.copy(TransferKind::device_to_host, MemoryKind::pinned, 4, 1);
      scene.wait("StreamSynchronize");
    }
  });
  EXPECT_THAT(found.evidence, HasSubstr("cudaStreamSynchronize"));
}

TEST(HostSync, SparesOneWaitAtTheEndOfAStep) {
  Scene scene;
  scene.repeat(10, [&] {
    scene.think(30);
    scene.launch(product, 500);
  });
  EXPECT_EQ(scene.first_id(), "healthy");
}

TEST(HostWork, IsFound) {
  expect_found("host_work", [](Scene& scene, bool fixed) {
    if (!fixed) scene.think(3000);
    scene.launch(product, 5000);
  });
}

TEST(HostWork, IgnoresOneAccident) {
  Scene scene;
  int step = 0;
  scene.repeat(20, [&] {
    if (++step == 15) scene.think(9000);
    scene.launch(product, 1000);
  });
  EXPECT_EQ(scene.first_id(), "healthy");
}

TEST(PageableTransfer, IsFoundOrInferredFromItsRate) {
  for (const MemoryKind kind : {MemoryKind::pageable, MemoryKind::unknown}) {
    const Recommendation found = expect_found(
        "pageable_transfer",
        [&](Scene& scene, bool fixed) {
          scene.copy(TransferKind::host_to_device, fixed ? MemoryKind::pinned : kind, 40 * mebibyte,
                     fixed ? 1000 : 6000);
          scene.launch(product, 1000);
        },
        "AMD");
    EXPECT_EQ(found.priority, kind == MemoryKind::pageable ? Priority::high : Priority::medium);
    EXPECT_THAT(found.actions.at(0), HasSubstr("hipHostMalloc"));
  }
}

TEST(PageableTransfer, IsFoundWhereAFrameworkStagesItInPinnedMemory) {
  const auto step = [](double pause_us) {
    return [=](Scene& scene, bool fixed) {
      if (!fixed) scene.think(pause_us);
      scene.copy(TransferKind::host_to_device, MemoryKind::pinned, 64 * mebibyte, 1400);
      scene.launch(product, 3500);
    };
  };
  EXPECT_EQ(expect_found("pageable_transfer", step(13000)).priority, Priority::high);
  Scene slow_loader;
  slow_loader.repeat(12, [&] { step(200000)(slow_loader, false); });
  EXPECT_EQ(slow_loader.first_id(), "host_work") << "no copy is that slow";
}

TEST(CopyOverlap, IsFoundUnlessKernelsRunBesideTheCopies) {
  Scene scene;
  scene.repeat(10, [&] {
    scene.copy(TransferKind::host_to_device, MemoryKind::pinned, 40 * mebibyte, 1000);
    scene.launch(product, 2000);
  });
  EXPECT_EQ(scene.first_id(), "copy_overlap");
  EXPECT_LT(scene.advice("copy_overlap").speedup_low, 1.5);
  EXPECT_GT(scene.advice("copy_overlap").speedup_high, 1.5);
  for (std::size_t i = 0; i < 10; ++i)
    scene.trace.launches[i].work.span.start_ns = scene.trace.transfers[i].work.span.start_ns;
  EXPECT_EQ(scene.advice("copy_overlap").id, "");
}

TEST(AllocationChurn, IsFound) {
  expect_found("allocation_churn", [](Scene& scene, bool fixed) {
    if (!fixed) scene.call("Malloc", 200);
    scene.launch(product, 300);
    if (!fixed) scene.call("Free", 450);
  });
}

TEST(AllocationChurn, SparesSettingUp) {
  Scene scene;
  for (const char* kernel : {"a", "b", "c", "d"}) {
    scene.call("Malloc", 2000);
    scene.launch(kernel, 100);
  }
  scene.call("Free", 2000);
  EXPECT_EQ(scene.advice("allocation_churn").id, "");
  EXPECT_EQ(scene.advice("uncertain_steady_state").id, "uncertain_steady_state");
}

Step renamed(const char* slow, double slow_us, const char* fast, double fast_us) {
  return [=](Scene& scene, bool fixed) { scene.launch(fixed ? fast : slow, fixed ? fast_us : slow_us); };
}

TEST(NoTensorCores, IsFoundInBothVendorsNames) {
  expect_found("no_tensor_cores",
               renamed("ampere_sgemm_128x64_nn", 2000, "sm90_xmma_gemm_f32f32_tf32f32_f32_nn", 250));
  expect_found("no_tensor_cores", renamed("cutlass_80_simt_sgemm_256x128_8x4_nn_align1", 2000, product, 160));
  expect_found("no_tensor_cores",
               renamed("Cijk_Ailk_Bljk_SB_MT128x64x16_MI32x32x2x1", 2000,
                       "Cijk_Ailk_Bljk_BBS_BH_MT128x64x16_MI32x32x8x1", 350),
               "AMD");
}

TEST(NoTensorCores, IsFoundInCudnnsGradients) {
  for (const char* engine :
       {"void cudnn::detail::dgrad_engine<float, 512, 6, 5, 3, 3, 3, false>(int)",
        "void cudnn::cnn::wgrad_alg1_engine<float, float, 128, 6, 8, 3, 3, 5, false>(int)"})
    expect_found("no_tensor_cores", renamed(engine, 2000, "sm90_xmma_dgrad_implicit_gemm_bf16", 500));
}

TEST(NoTensorCores, IsStillShownBesideALongStartUp) {
  Scene scene;
  scene.launch("fill", 5);
  scene.think(3e6);
  scene.launch("ampere_sgemm_128x64_nn", 20000);
  EXPECT_EQ(scene.first_id(), "no_tensor_cores");
  EXPECT_EQ(scene.advice("no_tensor_cores").priority, Priority::info);
}

TEST(NoTensorCores, AdvisesWhatTheCardHas) {
  const auto advice_on = [](const char* name, const char* arch) {
    Scene scene;
    scene.trace.devices[0].name = scene.text(name);
    scene.trace.devices[0].arch = scene.text(arch);
    scene.repeat(5, [&] { scene.launch("volta_sgemm_128x64_nn", 2000); });
    return scene.advice("no_tensor_cores");
  };
  EXPECT_THAT(advice_on("Tesla T4", "sm_75").actions, testing::ElementsAre(HasSubstr("torch.float16")));
  EXPECT_THAT(advice_on("NVIDIA H100", "sm_90").evidence, HasSubstr("1/16 "));
  EXPECT_THAT(advice_on("NVIDIA H20", "sm_90").evidence, HasSubstr("1/4 "));
  EXPECT_THAT(advice_on("NVIDIA GeForce RTX 3090", "sm_86").evidence, HasSubstr("1/2 "));
}

TEST(NoTensorCores, SparesADeviceThatHasNone) {
  Scene scene;
  scene.trace.devices[0].arch = scene.text("sm_60");
  scene.repeat(5, [&] { scene.launch("maxwell_sgemm_128x64_nn", 2000); });
  EXPECT_EQ(scene.advice("no_tensor_cores").id, "");
}

TEST(UnalignedGemm, IsFoundByBytesNotElements) {
  expect_found("unaligned_gemm", renamed("cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1", 3000,
                                         "cutlass_80_tensorop_bf16_s16816gemm_bf16_128x128_tn_align8", 500));
  expect_found("unaligned_gemm", renamed("cutlass_80_tensorop_s1688gemm_128x128_tn_align1", 3000,
                                         "cutlass_80_tensorop_s1688gemm_128x128_tn_align4", 1000));
}

TEST(UnalignedGemm, ReadsTheOperatorsShapesOnAmd) {
  const auto advice = [](const char* shapes) {
    Scene scene("AMD");
    scene.trace.operators.push_back({.name = scene.text("aten::addmm"), .shapes = scene.text(shapes)});
    scene.repeat(5,
                 [&] { scene.launch("Cijk_Alik_Bljk_BBS_BH_MT256x128x32_MI16x16x16x1", 2000).work.op = 0; });
    return scene.advice("unaligned_gemm");
  };
  EXPECT_THAT(advice("[[1001],[77,512],[512,1001],[],[]]").actions, testing::Contains("Pad 1001 to 1024."));
  EXPECT_EQ(advice("[[1024],[77,512],[512,1024],[],[]]").id, "");
}

TEST(LayoutTransposes, AreFoundInBothVendorsNames) {
  for (const char* transpose : {"void cudnn::nchwToNhwcKernel<__half>()", "batched_transpose_32x32_half"}) {
    expect_found("layout_transposes", [&](Scene& scene, bool fixed) {
      if (!fixed) scene.launch(transpose, 200);
      scene.launch("xmma_fprop_implicit_gemm_f16", 300);
    });
  }
}

TEST(UnfusedElementwise, IsFoundButNotAcrossSteps) {
  expect_found("unfused_elementwise", [](Scene& scene, bool fixed) {
    for (int i = 0; i < (fixed ? 1 : 6); ++i) scene.launch(pointwise, 200);
  });
}

TEST(UnfusedElementwise, SparesKernelsOverUnlikeTensors) {
  Scene scene;
  scene.repeat(5, [&] {
    for (const std::uint32_t blocks : {2000, 90000, 4000})
      scene.launch(pointwise, 200, {.grid = {blocks, 1, 1}, .block = {128, 1, 1}});
  });
  EXPECT_EQ(scene.advice("unfused_elementwise").id, "");
}

TEST(ExposedCommunication, IsFoundUnlessKernelsRunBesideIt) {
  Scene scene;
  scene.repeat(10, [&] {
    scene.launch(product, 3000);
    scene.launch("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", 1500);
  });
  EXPECT_EQ(scene.first_id(), "exposed_communication");
  auto& launches = scene.trace.launches;
  for (std::size_t i = 0; i < launches.size(); i += 2)
    launches[i].work.span.end_ns = launches[i + 1].work.span.end_ns;
  EXPECT_EQ(scene.advice("exposed_communication").id, "");
}

TEST(GpuImbalance, IsFoundWhereOneDeviceWaitsForAnother) {
  const auto play = [](double second_us) {
    Scene scene;
    for (const Index device : {0, 1}) {
      scene.use_device(device);
      const double own_us = device == 0 ? 4000 : second_us;
      scene.repeat(10, [&] {
        scene.launch(product, own_us);
        scene.launch("ncclDevKernel_AllReduce", 4100 - own_us);
      });
    }
    return rank_kernels(scene.trace).recommendations.at(0);
  };
  const Recommendation found = play(1000);
  EXPECT_EQ(found.id, "gpu_imbalance");
  EXPECT_LT(found.speedup_low, 4100.0 / 2600);
  EXPECT_GT(found.speedup_high, 4100.0 / 2600);
  EXPECT_EQ(play(3950).id, "healthy");
}

TEST(Rules, ExpectNothingOfFasterKernelsThatTheHostCannotFeed) {
  Scene scene;
  scene.repeat(5, [&] {
    for (int i = 0; i < 50; ++i) {
      scene.think(60);
      scene.launch("ampere_sgemm_128x64_nn", 30);
    }
  });
  EXPECT_EQ(scene.first_id(), "launch_overhead");
  EXPECT_EQ(scene.advice("no_tensor_cores").priority, Priority::info);
}

}  // namespace
}  // namespace warpsmith
