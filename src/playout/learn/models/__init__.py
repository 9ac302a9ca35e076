"""Models: an `nn.Module`, built as `Model(params)`, whose `forward(s)` returns (logits, value).

A model with a nested dataclass `Options` is built as `Model(params, options)`, and the fields
become flags. A method `after_update(s)`, if there is one, sees the observations of each update.
"""
