"""The reader of programs that `torch.export` made. `archive` takes the JSON out of a .pt2 file, and
`module` makes the same JSON of a live module. `calls` lists its operators with their `sizes`;
`attention` finds their `masks` and caches; `products`, `simple` and `moves` spell them as ONNX's
operators, which the ONNX reader turns into a graph. Only `module` imports torch."""
