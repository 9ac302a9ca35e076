"""Models: an `nn.Module`, built as `Model(params)`, whose `forward(s)` returns (logits, value).

A model with a nested dataclass `Options` is built as `Model(params, options)`, and the fields
become flags. A method `after_update(s)`, if there is one, sees the observations of each update.
A model that also has the two halves of `forward`, `encode(s)` and `decide(latent)`, can be given
memory or a forward model. One that runs the same operations for every input of a shape, and changes
nothing as it does, can set `has_fixed_work = True` to act as a CUDA graph.
"""
