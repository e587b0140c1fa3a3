#include "backends/cuda/host/gpu.hpp"

#include "backends/cuda/kernels/probes.hpp"

namespace ridgebench::cuda {
namespace {

void require_gpu(const Gpu& gpu) {
  if (gpu.driver_version == 0) throw std::runtime_error("no NVIDIA driver is installed");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw std::runtime_error(concat("the NVIDIA driver is too old: it supports CUDA ",
                                    version_text(gpu.driver_version), ", and this build uses ",
                                    version_text(gpu.runtime_version)));
  }
  if (status == cudaErrorNoDevice) throw std::runtime_error("the NVIDIA driver finds no GPU");
  check(status, "counting the GPUs");
  if (gpu.ordinal >= count) {
    throw std::runtime_error(
        concat("there is no GPU ", gpu.ordinal, ": this machine has ", count, ", numbered from 0"));
  }
}

int code_capability(const Gpu& gpu) {
  cudaFuncAttributes attributes{};
  const cudaError_t status =
      cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(empty_kernel().function));
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorUnsupportedPtxVersion) {
    throw std::runtime_error(concat("this build has no kernels for the ", gpu.name,
                                    ": build with RIDGEBENCH_CUDA_ARCHITECTURES=", gpu.capability));
  }
  check(status, "loading the kernels");
  return attributes.ptxVersion;
}

}  // namespace

int Gpu::tensor_capability(DType dtype) {
  if (dtype == DType::f16) return 70;
  if (dtype == DType::int8) return 72;
  return dtype == DType::bf16 ? 80 : 0;
}

Gpu find_gpu(int ordinal) {
  Gpu gpu;
  gpu.ordinal = ordinal;
  check(cudaDriverGetVersion(&gpu.driver_version), "asking for the driver's version");
  gpu.runtime_version = CUDART_VERSION;
  require_gpu(gpu);
  gpu.use();

  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describing the GPU");
  gpu.name = properties.name;
  gpu.capability = 10 * properties.major + properties.minor;
  gpu.sms = properties.multiProcessorCount;
  gpu.threads_per_sm = properties.maxThreadsPerMultiProcessor;
  gpu.shared_bytes_per_sm = static_cast<int>(properties.sharedMemPerMultiprocessor);
  gpu.shared_bytes_per_block = static_cast<int>(properties.sharedMemPerBlockOptin);
  gpu.l2_bytes = properties.l2CacheSize;
  gpu.memory_bytes = static_cast<Count>(properties.totalGlobalMem);

  const auto hertz = [&](cudaDeviceAttr attribute) {
    int kilohertz = 0;
    check(cudaDeviceGetAttribute(&kilohertz, attribute, ordinal), "reading a clock rate");
    return 1e3 * kilohertz;
  };
  gpu.clock_hz = hertz(cudaDevAttrClockRate);
  gpu.memory_bytes_per_s = 2 * hertz(cudaDevAttrMemoryClockRate) * properties.memoryBusWidth / 8;

  std::array<char, 32> bus_id{};
  check(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), ordinal), "reading the bus address");
  gpu.bus_id = bus_id.data();
  gpu.code_capability = code_capability(gpu);
  return gpu;
}

std::string version_text(int version) { return concat(version / 1000, '.', version % 1000 / 10); }

std::string capability_text(int capability) {
  return concat(capability / 10, '.', capability % 10);
}

Element element_of(DType dtype) {
  switch (dtype) {
    case DType::f64:
      return Element::f64;
    case DType::f32:
      return Element::f32;
    case DType::f16:
      return Element::f16;
    case DType::bf16:
      return Element::bf16;
    case DType::int8:
      return Element::int8;
    default:
      throw std::logic_error(concat("there are no arrays of ", dtype));
  }
}

}  // namespace ridgebench::cuda
