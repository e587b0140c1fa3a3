// The two sweeps of an elastic step. Derivatives along x and y come from the current plane in
// shared memory, those along z from a queue of planes in registers.
#include "backends/cuda/kernels/planes.cuh"

namespace ridgebench::cuda {
namespace {

constexpr int kTileChunks = 16;
constexpr int kTileRows = 8;
constexpr int kThreads = kTileChunks * kTileRows;
constexpr int kHalo = 2;

template <class T>
using Plane = PlaneTile<T, kTileChunks, kTileRows, kHalo, kThreads>;

/// The staggered fourth-order difference of four successive cells. Below, `Lead` is 1 where the
/// result lies above its field's element.
template <class R>
__device__ __forceinline__ R difference(R a, R b, R c, R d) {
  return static_cast<R>(9.0 / 8) * (c - b) - static_cast<R>(1.0 / 24) * (d - a);
}

template <class T>
__device__ __forceinline__ Values<T> across_chunks(const uint4* first, int step) {
  const Values<T> a = load<T>(first);
  const Values<T> b = load<T>(first + step);
  const Values<T> c = load<T>(first + 2 * step);
  Values<T> d = load<T>(first + 3 * step);
#pragma unroll
  for (int i = 0; i < kLanes<T>; ++i)
    d.lane[i] = difference(a.lane[i], b.lane[i], c.lane[i], d.lane[i]);
  return d;
}

template <class T, int Lead>
__device__ __forceinline__ Values<T> along_x(const uint4* centre) {
  const typename Plane<T>::Line line(centre);
  Values<T> result;
#pragma unroll
  for (int i = Lead; i < kLanes<T> + Lead; ++i) {
    result.lane[i - Lead] = difference(line.at(i - 2), line.at(i - 1), line.at(i), line.at(i + 1));
  }
  return result;
}

template <class T, int Lead>
__device__ __forceinline__ Values<T> along_y(const uint4* centre) {
  return across_chunks<T>(centre + (Lead - 2) * Plane<T>::kPitch, Plane<T>::kPitch);
}

/// One thread's chunk, as it marches along z.
struct Walk {
  const GridSweep& sweep;
  Column column;
  int y;
  int chunk;
  bool wanted;

  __device__ __forceinline__ explicit Walk(const GridSweep& grid)
      : sweep(grid),
        column(block_column(grid, kTileChunks, kTileRows)),
        y(column.row + thread_index() / kTileChunks),
        chunk(column.chunk + thread_index() % kTileChunks),
        wanted(in_plane(grid, y, chunk)) {}

  __device__ __forceinline__ uint4 read(const void* field, int z) const {
    uint4 cells{};
    if (wanted && inside(in_range(z, sweep.size.z)))
      cells = chunks(field)[chunk_index(sweep, z, y, chunk)];
    return cells;
  }

  template <class T>
  __device__ __forceinline__ void update(void* field, int z, const uint4& before,
                                         const Values<T>& change) const {
    if (wanted) {
      store_cells(chunks(field) + chunk_index(sweep, z, y, chunk), load<T>(&before) + change, sweep,
                  chunk);
    }
  }
};

/// The four planes of a field that its derivative along z needs.
template <class T, int Lead>
class Queue {
 public:
  __device__ __forceinline__ Queue(const Walk& walk, const void* field) : field_(field) {
#pragma unroll
    for (int i = 1; i < 4; ++i)
      planes_[i] = walk.read(field, walk.column.first_plane + Lead - 3 + i);
  }

  __device__ __forceinline__ void move_to(const Walk& walk, int z) {
#pragma unroll
    for (int i = 0; i < 3; ++i) planes_[i] = planes_[i + 1];
    planes_[3] = walk.read(field_, z + Lead + 1);
  }

  __device__ __forceinline__ Values<T> along_z() const { return across_chunks<T>(planes_, 1); }

 private:
  const void* field_;
  uint4 planes_[4];
};

/// The current plane of several fields, double-buffered in shared memory.
template <class T, int Fields>
class Planes {
 public:
  static constexpr int kSharedBytes = 2 * Fields * Plane<T>::kChunks * kChunkBytes;

  __device__ __forceinline__ Planes(const Walk& walk, const void* const (&fields)[Fields])
      : walk_(walk), fields_(fields), plane_(walk.sweep, walk.column) {
    fetch(walk.column.first_plane);
  }

  /// Waits for plane `z`, and starts on the next.
  __device__ __forceinline__ void move_to(int z) const {
    await_copies<0>();
    __syncthreads();
    if (z + 1 < walk_.column.end_plane) fetch(z + 1);
  }

  __device__ __forceinline__ static const uint4* centre(int z, int field) {
    return slot(z, field) +
           Plane<T>::offset(thread_index() / kTileChunks, thread_index() % kTileChunks);
  }

 private:
  __device__ __forceinline__ static uint4* slot(int z, int field) {
    return shared_chunks + ((z & 1) * Fields + field) * Plane<T>::kChunks;
  }

  __device__ __forceinline__ void fetch(int z) const {
#pragma unroll
    for (int field = 0; field < Fields; ++field) {
      plane_.copy(slot(z, field), chunks(fields_[field]) + chunk_index(walk_.sweep, z, 0, 0));
    }
    commit_copies();
  }

  const Walk& walk_;
  const void* const (&fields_)[Fields];
  Plane<T> plane_;
};

template <class T>
__global__ void __launch_bounds__(kThreads) update_velocities(const ElasticArgs args) {
  enum : std::uint8_t { xx, yy, xy, xz, yz };
  const Walk walk(args.sweep);
  const void* const fields[] = {args.sxx, args.syy, args.sxy, args.sxz, args.syz};
  const Planes<T, 5> planes(walk, fields);
  Queue<T, 0> sxz(walk, args.sxz);
  Queue<T, 0> syz(walk, args.syz);
  Queue<T, 1> szz(walk, args.szz);
#pragma unroll 1
  for (int z = walk.column.first_plane; z < walk.column.end_plane; ++z) {
    sxz.move_to(walk, z);
    syz.move_to(walk, z);
    szz.move_to(walk, z);
    const uint4 material = walk.read(args.buoyancy, z);
    const uint4 before[] = {walk.read(args.vx, z), walk.read(args.vy, z), walk.read(args.vz, z)};
    planes.move_to(z);

    const Values<T> buoyancy = load<T>(&material);
    const auto s = [&](int field) { return Planes<T, 5>::centre(z, field); };
    walk.update(args.vx, z, before[0],
                buoyancy * (along_x<T, 0>(s(xx)) + along_y<T, 0>(s(xy)) + sxz.along_z()));
    walk.update(args.vy, z, before[1],
                buoyancy * (along_x<T, 1>(s(xy)) + along_y<T, 1>(s(yy)) + syz.along_z()));
    walk.update(args.vz, z, before[2],
                buoyancy * (along_x<T, 1>(s(xz)) + along_y<T, 0>(s(yz)) + szz.along_z()));
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads) update_stresses(const ElasticArgs args) {
  const Walk walk(args.sweep);
  const void* const fields[] = {args.vx, args.vy, args.vz};
  const Planes<T, 3> planes(walk, fields);
  Queue<T, 1> vx_queue(walk, args.vx);
  Queue<T, 1> vy_queue(walk, args.vy);
  Queue<T, 0> vz_queue(walk, args.vz);
#pragma unroll 1
  for (int z = walk.column.first_plane; z < walk.column.end_plane; ++z) {
    vx_queue.move_to(walk, z);
    vy_queue.move_to(walk, z);
    vz_queue.move_to(walk, z);
    const uint4 materials[] = {walk.read(args.lambda, z), walk.read(args.mu, z)};
    const uint4 normal[] = {walk.read(args.sxx, z), walk.read(args.syy, z), walk.read(args.szz, z)};
    const uint4 shear[] = {walk.read(args.sxy, z), walk.read(args.sxz, z), walk.read(args.syz, z)};
    planes.move_to(z);

    const uint4* vx = Planes<T, 3>::centre(z, 0);
    const uint4* vy = Planes<T, 3>::centre(z, 1);
    const uint4* vz = Planes<T, 3>::centre(z, 2);
    const Values<T> mu = load<T>(&materials[1]);
    const Values<T> stretch[] = {along_x<T, 1>(vx), along_y<T, 0>(vy), vz_queue.along_z()};
    const Values<T> pressure = load<T>(&materials[0]) * (stretch[0] + stretch[1] + stretch[2]);
    walk.update(args.sxx, z, normal[0], pressure + (mu + mu) * stretch[0]);
    walk.update(args.syy, z, normal[1], pressure + (mu + mu) * stretch[1]);
    walk.update(args.szz, z, normal[2], pressure + (mu + mu) * stretch[2]);
    walk.update(args.sxy, z, shear[0], mu * (along_y<T, 1>(vx) + along_x<T, 0>(vy)));
    walk.update(args.sxz, z, shear[1], mu * (vx_queue.along_z() + along_x<T, 0>(vz)));
    walk.update(args.syz, z, shear[2], mu * (vy_queue.along_z() + along_y<T, 1>(vz)));
  }
}

}  // namespace

SweepKernel<ElasticArgs> velocity_kernel(Element element) {
  return with_float_type<SweepKernel<ElasticArgs>>(element, []<class T>(T) {
    return SweepKernel<ElasticArgs>{
        {update_velocities<T>, kThreads, Planes<T, 5>::kSharedBytes}, kTileChunks, kTileRows};
  });
}

SweepKernel<ElasticArgs> stress_kernel(Element element) {
  return with_float_type<SweepKernel<ElasticArgs>>(element, []<class T>(T) {
    return SweepKernel<ElasticArgs>{
        {update_stresses<T>, kThreads, Planes<T, 3>::kSharedBytes}, kTileChunks, kTileRows};
  });
}

}  // namespace ridgebench::cuda
