#include "backends/cuda/host/job.hpp"

#include <algorithm>
#include <map>
#include <thread>

namespace ridgebench::cuda {
namespace {

// This byte makes NaNs in every floating-point dtype.
constexpr int kNaNs = 0xff;
constexpr Count kPieceElements = Count{1} << 24;  // Uploads go in pieces, to save host memory.
constexpr Count kThreadElements = Count{1} << 18;
constexpr Count kPageElements = 2048;  // Reading this many costs about the same as reading one.
constexpr Count kCopyAlignment = 256;  // As cudaMalloc's, which the vendor's libraries assume.

Act act_of(Activation act) {
  switch (act) {
    case Activation::none:
      break;
    case Activation::relu:
      return Act::relu;
    case Activation::relu6:
      return Act::relu6;
    case Activation::sigmoid:
      return Act::sigmoid;
    case Activation::tanh:
      return Act::tanh;
    case Activation::gelu:
      return Act::gelu;
    case Activation::silu:
      return Act::silu;
  }
  return Act::none;
}

}  // namespace

Rows transposed(Count batch, Count height, Count width) {
  return {.count = batch * width,
          .width = height,
          .first = [=](Count row) { return row / width * height * width + row % width; },
          .stride = width};
}

Job::Job(Gpu gpu, Request request)
    : gpu_(std::move(gpu)), request_(std::move(request)), stream_(make_stream()) {}

Count Job::bytes(const Rows& rows) const {
  return product({rows.count, pitch(rows), element_size(dtype())});
}

float Job::quantum(int operand) const {
  return static_cast<float>(problem().quantum(problem().operands().at(operand)));
}

float Job::output_quantum() const {
  return static_cast<float>(problem().quantum(problem().output()));
}

GpuEpilogue Job::epilogue(Activation act) const {
  return {quantum(operand::kInput) * quantum(operand::kWeights), 1 / output_quantum(), act_of(act)};
}

void* Job::allocate(Count bytes, int fill) {
  return buffers_.emplace_back(make_buffer(bytes, fill, stream())).get();
}

void* Job::scratch(Count bytes) { return allocate(bytes, kNaNs); }

void* Job::zeros(Count bytes) { return allocate(bytes, 0); }

void* Job::activations(Count bytes) {
  return activations_.emplace_back(Region{zeros(bytes), bytes}).data;
}

Weights Job::weight_copies(Count bytes) {
  const Count stride = round_up(bytes, kCopyAlignment);
  return {zeros(sum({product({copies() - 1, stride}), bytes})), bytes, stride};
}

void* Job::input(int operand, const Rows& rows) {
  void* memory = activations(bytes(rows));
  upload(memory, operand, rows);
  return memory;
}

Weights Job::weights(int operand, const Rows& rows) {
  const Weights all = weight_copies(bytes(rows));
  upload(all.first, operand, rows);
  replicate(all);
  return all;
}

void Job::replicate(const Weights& weights) const {
  for (Count copy = 1; copy < copies(); ++copy) {
    copy_now(weights.copy(copy), weights.first, weights.bytes, stream());
  }
}

const void* Job::reals(int operand, const Rows& rows, double scale) {
  void* memory = zeros(product({rows.count, pitch(rows), element_size(real_dtype())}));
  send({memory, operand, rows, real_dtype(), scale});
  return memory;
}

void* Job::output(const Rows& rows) {
  void* memory = scratch(bytes(rows));
  set_output(memory, rows);
  return memory;
}

void Job::set_output(void* data, const Rows& rows) {
  output_ = data;
  output_rows_ = rows;
}

void Job::upload(void* to, int operand, const Rows& rows) {
  const Upload upload{to, operand, rows, dtype(), 1.0 / quantum(operand)};
  send(upload);
  if (is_grid(problem().layer())) grid_uploads_.push_back(upload);
}

void Job::restore() const {
  const int fill = is_grid(problem().layer()) ? 0 : kNaNs;  // A grid's padding is its halo.
  check(cudaMemsetAsync(output_, fill, bytes(output_rows_), stream()), "filling a buffer");
  for (const Upload& upload : grid_uploads_) send(upload);
}

void Job::fill(const Upload& upload, Count first, Count count, void* piece) const {
  const Rows& rows = upload.rows;
  const Count row_pitch = pitch(rows);
  for (Count done = 0; done < count;) {
    const Count row = (first + done) / row_pitch;
    const Count source = rows.first ? rows.first(row) : row * rows.width;
    for (Count i = (first + done) % row_pitch; i < row_pitch && done < count; ++i, ++done) {
      const bool given = source != Rows::kZeros && i < rows.width;
      const double value = given ? problem().value(upload.operand, source + i * rows.stride) : 0;
      store_element(upload.dtype, piece, done, value * upload.scale);
    }
  }
}

void Job::send(const Upload& upload) const {
  const Count width = element_size(upload.dtype);
  const Count total = upload.rows.count * pitch(upload.rows);
  const Count cores = std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::byte> piece(std::min(total, kPieceElements) * width);
  for (Count first = 0; first < total; first += kPieceElements) {
    const Count count = std::min(kPieceElements, total - first);
    const Count share = std::max(kThreadElements, ceil_div(count, cores));
    const auto fill_share = [&](Count at) {
      fill(upload, first + at, std::min(share, count - at), &piece[at * width]);
    };
    std::vector<std::jthread> helpers;
    for (Count at = share; at < count; at += share) helpers.emplace_back(fill_share, at);
    fill_share(0);
    helpers.clear();
    copy_now(advanced(upload.to, first * width), piece.data(), count * width, stream());
  }
}

std::vector<double> Job::read(std::span<const Count> indices) const {
  const Count width = element_size(dtype());
  const Count total = output_rows_.count * pitch(output_rows_);
  std::map<Count, std::vector<std::byte>> pages;
  std::vector<double> values;
  values.reserve(indices.size());
  for (const Count index : indices) {
    const Count at = index / output_rows_.width * pitch(output_rows_) + index % output_rows_.width;
    const Count first = at - at % kPageElements;
    std::vector<std::byte>& page = pages[first];
    if (page.empty()) {
      page.resize(std::min(kPageElements, total - first) * width);
      copy_now(page.data(), advanced(output_, first * width), std::ssize(page), stream());
    }
    values.push_back(load_element(dtype(), page.data(), at - first) * output_quantum());
  }
  return values;
}

}  // namespace ridgebench::cuda
