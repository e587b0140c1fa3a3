#include "models/model_size.hpp"

#include <cmath>

namespace ridgebench {
namespace {

Count published_bytes(const Tensor& tensor) {
  const Count elements = tensor.shape.elements();
  if (!tensor.format || format_of(*tensor.format).bits >= 16) return product({2, elements});
  return tensor.stored_width ? std::llround(*tensor.stored_width * real(elements))
                             : format_of(*tensor.format).bytes(elements);
}

}  // namespace

Count parameter_bytes(std::span<const Tensor> tensors, Count parameters) {
  Count bytes = product({2, parameters});
  for (const Tensor& tensor : tensors) {
    if (tensor.role == TensorRole::weight)
      bytes = sum({bytes, published_bytes(tensor), product({-2, tensor.shape.elements()})});
  }
  return bytes;
}

Count kv_cache_bytes(std::span<const Tensor> tensors) {
  Count bytes = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.role == TensorRole::kv_cache) bytes = sum({bytes, published_bytes(tensor)});
  }
  return bytes;
}

}  // namespace ridgebench
