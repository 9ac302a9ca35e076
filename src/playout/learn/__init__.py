"""Models, methods, the sampler, the trainer, evaluation and checkpoints."""
