// Recurrent layers through cuDNN.
#include "backends/cuda/peers/cudnn.hpp"

namespace ridgebench::cuda::cudnn {
namespace {

using Sequence =
    Object<cudnnRNNDataDescriptor_t, cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor>;

Rows packed(Count count, Count width) { return {.count = count, .width = width, .pitch = width}; }

/// What the algorithms share: everything but the weights, which each lays out in its own way.
struct RnnData {
  RnnData(Job& job, const Recurrent& rnn) {
    check(cudnnSetStream(library.get(), job.stream()), "taking the stream");
    const std::vector<int> lengths(rnn.batch, to_int(rnn.steps));
    const auto describe = [&](const Sequence& sequence, Count width) {
      (void)to_int(product({rnn.steps, rnn.batch, width}));
      check(cudnnSetRNNDataDescriptor(sequence.get(), data_type(job.dtype()),
                                      CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, to_int(rnn.steps),
                                      to_int(rnn.batch), to_int(width), lengths.data(), nullptr),
            "describing a sequence");
    };
    describe(x_shape, rnn.input);
    describe(y_shape, rnn.directions * rnn.hidden);
    const std::array shape{to_int(rnn.directions), to_int(rnn.batch), to_int(rnn.hidden)};
    const std::array strides{shape[1] * shape[2], shape[2], 1};
    check(cudnnSetTensorNdDescriptor(state_shape.get(), data_type(job.dtype()), 3, shape.data(),
                                     strides.data()),
          "describing the state");

    device_lengths = job.table(lengths);
    x = job.input(operand::kInput, packed(rnn.steps * rnn.batch, rnn.input));
    state = job.input(operand::kFirstState, packed(rnn.directions * rnn.batch, rnn.hidden));
    y = job.output(packed(rnn.steps * rnn.batch, rnn.directions * rnn.hidden));
  }

  Library library;
  Sequence x_shape;
  Sequence y_shape;
  TensorDescriptor state_shape;
  const int* device_lengths = nullptr;
  const void* x = nullptr;
  const void* state = nullptr;
  void* y = nullptr;
};

class CudnnRnn {
 public:
  CudnnRnn(Job& job, const Recurrent& rnn, std::shared_ptr<const RnnData> data,
           cudnnRNNAlgo_t algorithm)
      : data_(std::move(data)) {
    const auto mode =
        std::array{CUDNN_LSTM, CUDNN_GRU, CUDNN_RNN_TANH}[static_cast<std::size_t>(rnn.cell)];
    check(cudnnSetDropoutDescriptor(dropout_.get(), library(), 0, nullptr, 0, 0),
          "turning dropout off");
    check(cudnnSetRNNDescriptor_v8(network_.get(), algorithm, mode, CUDNN_RNN_DOUBLE_BIAS,
                                   rnn.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
                                   CUDNN_LINEAR_INPUT, data_type(job.dtype()),
                                   data_type(job.real_dtype()), math_type(job.dtype()),
                                   to_int(rnn.input), to_int(rnn.hidden), to_int(rnn.hidden), 1,
                                   dropout_.get(), CUDNN_RNN_PADDED_IO_DISABLED),
          "describing the network");
    check(cudnnGetRNNWeightSpaceSize(library(), network_.get(), &weight_bytes_),
          "sizing the weights");
    std::size_t reserve_bytes = 0;
    check(cudnnGetRNNTempSpaceSizes(library(), network_.get(), CUDNN_FWD_MODE_INFERENCE,
                                    data_->x_shape.get(), &workspace_bytes_, &reserve_bytes),
          "sizing a workspace");
    workspace_ = job.zeros(static_cast<Count>(workspace_bytes_));
    weights_ = job.weight_copies(static_cast<Count>(weight_bytes_));
    enqueue(0);  // Only a call shows whether a persistent algorithm fits the chip.

    for (int direction = 0; direction < rnn.directions; ++direction) {
      for (int gate = 0; gate < rnn.gates(); ++gate) upload_gate(job, rnn, direction, gate);
    }
    job.replicate(weights_);
  }

  void enqueue(Count copy) const {
    const RnnData& data = *data_;
    check(cudnnRNNForward(library(), network_.get(), CUDNN_FWD_MODE_INFERENCE, data.device_lengths,
                          data.x_shape.get(), data.x, data.y_shape.get(), data.y,
                          data.state_shape.get(), data.state, nullptr, data.state_shape.get(),
                          nullptr, nullptr, weight_bytes_, weights_.copy(copy), workspace_bytes_,
                          workspace_, 0, nullptr),
          "running the network");
  }

 private:
  struct Place {
    void* matrix = nullptr;
    void* bias = nullptr;
  };

  [[nodiscard]] cudnnHandle_t library() const { return data_->library.get(); }

  [[nodiscard]] Place place_of(int direction, int number) const {
    const TensorDescriptor matrix_shape;
    const TensorDescriptor bias_shape;
    Place place;
    check(cudnnGetRNNWeightParams(library(), network_.get(), direction, weight_bytes_,
                                  weights_.first, number, matrix_shape.get(), &place.matrix,
                                  bias_shape.get(), &place.bias),
          "finding the weights");
    return place;
  }

  /// cuDNN keeps a [hidden][depth] matrix for each gate, first for the input and then for the
  /// state, whose biases stay zero. Its GRU has the reset gate before the update gate.
  void upload_gate(Job& job, const Recurrent& rnn, int direction, int gate) const {
    const int number = rnn.cell == Cell::gru && gate < 2 ? 1 - gate : gate;
    const Count columns = rnn.gates() * rnn.hidden;
    const auto matrix = [&](Count depth) {
      const Count first = direction * depth * columns + gate * rnn.hidden;
      return Rows{rnn.hidden, depth, [=](Count unit) { return first + unit; }, columns, depth};
    };
    const Place input = place_of(direction, number);
    job.upload(input.matrix, operand::kWeights, matrix(rnn.input));
    job.upload(input.bias, operand::kBias, matrix(1));
    job.upload(place_of(direction, number + to_int(rnn.gates())).matrix, operand::kStateWeights,
               matrix(rnn.hidden));
  }

  std::shared_ptr<const RnnData> data_;
  Object<cudnnDropoutDescriptor_t, cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor>
      dropout_;
  Object<cudnnRNNDescriptor_t, cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor> network_;
  std::size_t weight_bytes_ = 0;
  std::size_t workspace_bytes_ = 0;
  Weights weights_;
  void* workspace_ = nullptr;
};

}  // namespace

void plan_recurrent(Job& job, const Recurrent& rnn) {
  if (job.dtype() == DType::int8) throw Unsupported("cuDNN's recurrent layers take no int8");
  if (rnn.input == 0 || rnn.state != rnn.hidden) {
    throw Unsupported("the cuDNN peer needs an input, and a state as wide as `hidden`");
  }
  const auto data = std::make_shared<const RnnData>(job, rnn);
  AcceptedPlans accepted(job);
  const auto offer = [&](const char* name, cudnnRNNAlgo_t algorithm) {
    accepted.add(name, [&] {
      const auto network = std::make_shared<CudnnRnn>(job, rnn, data, algorithm);
      return [=](cudaStream_t, Count copy) { network->enqueue(copy); };
    });
  };
  offer("standard", CUDNN_RNN_ALGO_STANDARD);
  offer("persistent", CUDNN_RNN_ALGO_PERSIST_STATIC);
  accepted.close();
}

}  // namespace ridgebench::cuda::cudnn
