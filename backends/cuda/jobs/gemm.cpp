#include <algorithm>

#include "backends/cuda/jobs/tiling.hpp"

namespace ridgebench::cuda {
namespace {

constexpr int kSlice = 8;        // In chunks, so that a split starts on a cache line.
constexpr int kLeastSlices = 4;  // Per split; fewer would not fill the pipeline.
constexpr Count kSmallestTile = 64;

Count tile_count(const GemmArgs& args, const GemmTile& tile) {
  return product({args.batch, ceil_div(args.m, tile.rows), ceil_div(args.n, tile.columns)});
}

int split_depth(const GemmArgs& args, Count splits) {
  return to_int(round_up(ceil_div(args.depth, splits), kSlice));
}

/// The split-K factor that gives every SM the blocks that it can hold, up to two.
int split_count(const Gpu& gpu, const GemmArgs& args, const GemmTile& tile) {
  const Count blocks = std::min(gpu.wave(tile.kernel), Count{2} * gpu.sms);
  const Count splits =
      std::min<Count>(blocks / tile_count(args, tile), args.depth / (kSlice * kLeastSlices));
  return splits < 2 ? 1 : to_int(ceil_div(args.depth, split_depth(args, splits)));
}

}  // namespace

void Tiling::enqueue(GemmArgs args, cudaStream_t stream) const {
  args.splits = splits;
  args.split_depth = split_depth(args, splits);
  if (splits > 1) args.partials = partials;
  launch(tile.kernel, tile_count(args, tile) * splits, args, stream);
  if (splits > 1) {
    launch_threads(reduction, product({args.batch, args.m, ceil_div(args.n, lanes)}), args, stream);
  }
}

void require_tensor_cores(const Job& job) {
  const Gpu& gpu = job.gpu();
  const int needed = Gpu::tensor_capability(job.dtype());
  if (needed == 0) throw Unsupported(concat("WMMA takes f16, bf16 or int8, not ", job.dtype()));
  if (!gpu.has_tensor_cores(job.dtype())) {
    throw Unsupported(concat("tensor cores take ", job.dtype(), " from compute capability ",
                             capability_text(needed), " on, and the kernels on this ", gpu.name,
                             " are for ", capability_text(gpu.code_capability)));
  }
}

void require_gemm_dtype(const Job& job) {
  const std::string& name = job.request().impl;
  if (name != impl::kSimt) require_tensor_cores(job);
  if (name == impl::kSimt && Gpu::tensor_capability(job.dtype()) != 0) {
    throw Unsupported(concat("products without tensor cores take f32 or f64, not ", job.dtype()));
  }
  if (name == impl::kHalfSums && job.dtype() != DType::f16) {
    throw Unsupported(concat("sums in f16 take f16 operands, not ", job.dtype()));
  }
}

std::vector<Tiling> tilings(Job& job, const GemmArgs& args, bool may_split) {
  const bool half_sums = job.request().impl == impl::kHalfSums;
  if (half_sums) job.early_roundings = ceil_div(args.depth, 2);  // One for each MMA.
  const GemmTiles kernels = args.gather.taps != nullptr ? window_kernels(job.element(), half_sums)
                                                        : dense_kernels(job.element(), half_sums);
  std::vector<Tiling> all;
  for (const GemmTile& tile : kernels.tiles) {
    const bool half_empty = tile.rows >= 2 * round_up(args.m, kSmallestTile) ||
                            tile.columns >= 2 * round_up(args.n, kSmallestTile);
    if (half_empty || !job.gpu().can_run(tile.kernel)) continue;
    Tiling tiling{concat(tile.rows, 'x', tile.columns), tile, reduction_kernel(job.element()),
                  job.lanes()};
    all.push_back(tiling);
    tiling.splits = may_split ? split_count(job.gpu(), args, tile) : 1;
    if (tiling.splits == 1) continue;
    tiling.name += concat("/split", tiling.splits);
    tiling.partials = job.scratch(product(
        {tiling.splits, args.batch, args.m, job.padded(args.n), element_size(job.real_dtype())}));
    all.push_back(tiling);
  }
  return all;
}

GemmArgs dense_gemm(const Job& job, Count batch, Count m, Count n, Count k) {
  GemmArgs args;
  args.m = to_int(m);
  args.n = to_int(n);
  args.depth = job.chunks(k);
  args.batch = to_int(batch);
  args.a = {nullptr, args.depth, m * args.depth};
  args.b = {nullptr, args.depth, n * args.depth};
  args.out_pitch = job.chunks(n);
  args.out_batch_stride = m * args.out_pitch;
  return args;
}

void enqueue_requantising(const GemmArgs& args, cudaStream_t stream) {
  launch_threads(requantising_kernel(), product({args.batch, args.m, args.out_pitch}), args,
                 stream);
}

void plan(Job& job, const Gemm& gemm) {
  require_gemm_dtype(job);
  // Products that share their weights are one taller product.
  const Count batch = gemm.shared == Shared::b ? 1 : gemm.batch;
  const Count m = gemm.m * gemm.batch / batch;
  GemmArgs args = dense_gemm(job, batch, m, gemm.n, gemm.k);
  if (gemm.shared == Shared::a) args.a.batch_stride = 0;
  args.a.data = job.input(operand::kInput, {(gemm.shared == Shared::a ? 1 : batch) * m, gemm.k});
  const Weights weights = job.weights(operand::kWeights, transposed(batch, gemm.k, gemm.n));
  if (gemm.bias) args.bias = job.reals(operand::kBias, {1, gemm.n});
  args.out = job.output({batch * m, gemm.n});
  args.epilogue = job.epilogue(gemm.act);

  for (const Tiling& tiling : tilings(job, args, true)) {
    job.plans.push_back({tiling.name, [=](cudaStream_t stream, Count copy) mutable {
                           args.b.data = weights.copy(copy);
                           tiling.enqueue(args, stream);
                         }});
  }
}

void plan(Job& /*job*/, const Moe& /*moe*/) {
  throw Unsupported("the GPU has no kernel for experts; a modelled GPU, such as h100, prices them");
}

void plan(Job& /*job*/, const AllReduce& /*all*/) { throw Unsupported(kOneChipIsMeasured); }

}  // namespace ridgebench::cuda
