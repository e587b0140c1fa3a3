// The other tests take in the peers wherever they accept a layer. These show that they do accept.
#include <algorithm>

#include "shim_gpu.hpp"
#include "tests/own_cache.hpp"

namespace ridgebench::cuda {
namespace {

using Peers = ShimGpu;

std::string verdict(const char* layer, DType dtype, const char* peer) {
  const auto results = verify(*open_gpu(), parse_layer(layer), dtype);
  const auto result = std::ranges::find(results, peer, &Verification::impl);
  return result == results.end() ? "not offered" : result->reason.value_or("ok");
}

TEST_F(Peers, TakeTheCommonLayersInEveryDtype) {
  for (const DType dtype : kDTypes) {
    SCOPED_TRACE(dtype);
    EXPECT_EQ(verdict("gemm:m=3,n=5,k=7,bias=1,act=gelu", dtype, "cublas"), "ok");
    EXPECT_EQ(verdict("conv:in=3,out=5,size=4x6,kernel=3x3,pad=1,bias=1,act=relu", dtype, "cudnn"),
              "ok");
    EXPECT_EQ(verdict("conv:in=3,out=3,size=3x4x5,kernel=2x2x2,groups=3,act=relu6", dtype, "cudnn"),
              "ok");
    if (dtype == DType::int8) continue;
    EXPECT_EQ(verdict("gru:batch=2,input=3,hidden=5,steps=3,directions=2", dtype, "cudnn"), "ok");
  }
}

// The stand-in rounds a sum before it adds the bias, so a result near zero has the sum's error.
TEST_F(Peers, CublasMayRoundBeforeItsBias) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    EXPECT_EQ(verdict("gemm:m=64,n=64,k=9,bias=1", dtype, "cublas"), "ok");
    EXPECT_EQ(verdict("gemm:m=64,n=64,k=9,bias=1,act=gelu", dtype, "cublas"), "ok");
  }
}

// The stand-in has no epilogue in int8, and wants multiples of 4.
TEST_F(Peers, CublasTakesInt8OfAnySizeWithAnyEpilogue) {
  for (const char* shape : {"m=4,n=4,k=4", "m=3,n=5,k=8", "m=3,n=8,k=7", "m=2,n=17,k=5,batch=3",
                            "m=2,n=1,k=1,batch=3,shared=a", "m=1,n=6,k=9,batch=2,shared=b"}) {
    for (const char* epilogue : {"", ",bias=1", ",act=relu", ",bias=1,act=relu", ",act=tanh"}) {
      const std::string layer = concat("gemm:", shape, epilogue);
      EXPECT_EQ(verdict(layer.c_str(), DType::int8, "cublas"), "ok") << layer;
    }
  }
  // Some of these sums pass int8's range, and their bias brings them back.
  EXPECT_EQ(verdict("gemm:m=512,n=512,k=9,bias=1", DType::int8, "cublas"), "ok");
}

TEST_F(Peers, CudnnTakesInt8GroupsOfAnySize) {
  for (const char* layer : {"conv:in=6,out=9,size=3x4,kernel=2x2,groups=3,bias=1",
                            "conv:in=5,out=15,size=7,kernel=3,groups=5,bias=1,act=relu6"}) {
    EXPECT_EQ(verdict(layer, DType::int8, "cudnn"), "ok") << layer;
  }
}

TEST_F(Peers, PlansAreTimedAgainWithAnotherVersionOfTheLibrary) {
  const OwnCache cache;
  shim::machine().cublas_heuristics = 2;
  for (const auto& [layer, peer] : {std::pair{"gemm:m=4,n=4,k=4", "cublas"},
                                    {"conv:in=4,out=4,size=4,kernel=1,act=relu", "cudnn"}}) {
    const Request request{Kernel(parse_layer(layer), {DType::f16}), {1}, peer};
    const auto calls_to_prepare = [&](int patch) {
      shim::machine().library_patch = patch;
      const auto before = shim::counters().library_calls;
      (void)open_gpu()->prepare(request);
      return shim::counters().library_calls - before;
    };
    const auto tuning = calls_to_prepare(0);
    EXPECT_LT(calls_to_prepare(0), tuning) << peer;
    EXPECT_EQ(calls_to_prepare(1), tuning) << peer;
  }
}

TEST_F(Peers, SayWhatTheyCannotExpress) {
  EXPECT_EQ(verdict("conv:in=1,out=1,size=4,kernel=2,pad_end=1", DType::f16, "cudnn"),
            "cuDNN pads both ends of an axis alike");
  EXPECT_EQ(verdict("rnn:batch=1,input=1,hidden=1,steps=1", DType::int8, "cudnn"),
            "cuDNN's recurrent layers take no int8");
}

}  // namespace
}  // namespace ridgebench::cuda
