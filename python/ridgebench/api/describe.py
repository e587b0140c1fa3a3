"""The `describe` command."""

from collections.abc import Mapping

from ridgebench.base.arguments import ExampleInputs, Json, Source, Workloads
from ridgebench.base.checked import checked
from ridgebench.engine.counts import description_of, list_catalog
from ridgebench.engine.workloads import WorkloadOptions, compile_all, open_graphs, sources_of
from ridgebench.schema.codec import to_dict


@checked
def describe(
    *workloads: Workloads,
    example_inputs: ExampleInputs | None = None,
    batch: int | None = None,
    dim: Mapping[str, int] | None = None,
    cell: str | None = None,
    input_len: int | None = None,
    output_len: int | None = None,
    filter: str | None = None,
    pass_: str = "forward",
    tensor_parallel: int = 1,
    runtime: Source | None = None,
) -> Json:
    """List the layers of workloads with their counts, running nothing.

    Args:
        *workloads: Catalog names, suites, layers in their text form, files, or `hf:ID`. With none,
            the result is `{"catalog": [...]}`, which lists the built-in networks.
        example_inputs: As for `run`, if a workload is a PyTorch module.
        batch: The batch of catalog networks and ONNX files. It multiplies that of other layers.
        dim: Values for what an ONNX file leaves open, by name: `{"sequence": 128}`.
        cell: "rnn", "lstm" or "gru", for the recurrent shapes in a benchdnn file.
        input_len: For a Hugging Face config, the tokens of a prompt or a sequence. By default 1024
            for a decoder, and 128 for an encoder of text.
        output_len: The tokens of a reply, by default 128. The prefill gives the first.
        filter: A regular expression. Only the layers whose name or text form it matches are
            listed; the totals still cover the whole workloads.
        pass_: "forward", or "training" to add the gradients as further layers.
        tensor_parallel: Shard each layer over so many chips. It adds the collectives as further
            layers, a `chip_layer` to each, and for a config `chip_parameter_bytes` and
            `chip_kv_cache_bytes` to the workload's totals. The other counts stay the network's.
        runtime: As for `run`. Which layers it fuses depends on the device, so `run` shows that.

    Returns:
        A dict. `layers` has a row for each layer: its `workload`, `name`, `layer`, `kind` and
        `count`, and the `macs`, `ops` and elements of `inputs`, `weights` and `outputs` of one
        execution. `macs`, `ops`, `weights` and `embedding_weights` are totals. `complete` is false
        if a file holds work that is not counted, which `warnings` then names. `workloads` has
        each workload's own totals and its `edges`. A Hugging Face config adds `parameters`,
        `parameter_bytes`, and `kv_cache_bytes` for the batch at `input_len` + `output_len` tokens.

    Raises:
        InputError: A workload is unknown, faulty or beyond a limit, or the filter matches nothing.

    Example:
        >>> ridgebench.describe("gemm:m=1,n=512,k=784")["macs"]
        401408
    """
    options = WorkloadOptions(batch, dim, cell, input_len, output_len, pass_)
    graphs = open_graphs(sources_of(workloads, example_inputs), options)
    plans = compile_all(graphs, pass_, 1, runtime, tensor_parallel)
    if not plans:
        return to_dict(list_catalog())
    unsharded = plans if tensor_parallel == 1 else compile_all(graphs, pass_, 1, runtime)
    return to_dict(description_of(plans, unsharded, filter))
