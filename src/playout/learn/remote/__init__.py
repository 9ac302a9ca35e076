"""Training on a Ray cluster: remote actors, and several learners."""
