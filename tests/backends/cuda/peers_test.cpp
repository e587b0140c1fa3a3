// The other tests take in the peers wherever they accept a layer. These show that they do accept.
#include <algorithm>

#include "shim_gpu.hpp"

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

TEST_F(Peers, SayWhatTheyCannotExpress) {
  EXPECT_EQ(verdict("conv:in=1,out=1,size=4,kernel=2,pad_end=1", DType::f16, "cudnn"),
            "cuDNN pads both ends of an axis alike");
  EXPECT_EQ(verdict("rnn:batch=1,input=1,hidden=1,steps=1", DType::int8, "cudnn"),
            "cuDNN's recurrent layers take no int8");
}

}  // namespace
}  // namespace ridgebench::cuda
