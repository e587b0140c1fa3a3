"""The ONNX reader. `walk` goes through a file's nodes in running order, into its functions,
branches and loops. `domains` lists the modules that spell composite operators out. `flat_model`
collects the standard nodes with their `shapes`. `translation` finds the `weights`, `caches` and
`masks` among them and writes the graph, with layers from `products` and `simple`."""
