"""RLlib's side of cluster.py, for an interpreter of its own. It prints samples per second."""

import json
import sys
import time

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

SECONDS = 8


def main(num_games, T, epochs, minibatch, width, runners):
    ray.init("local", include_dashboard=False, logging_level="ERROR")
    network = DefaultModelConfig(
        fcnet_hiddens=[width, width], fcnet_activation="tanh", vf_share_layers=False
    )
    algorithm = (
        PPOConfig()
        .environment("CartPole-v1")
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=num_games // max(runners, 1))
        .training(
            train_batch_size_per_learner=num_games * (T - 1),
            num_epochs=epochs,
            minibatch_size=minibatch,
        )
        .rl_module(model_config=network)
        .build_algo()
    )

    def train():
        return algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"]

    first = last = train()
    began = time.perf_counter()
    while time.perf_counter() - began < SECONDS:
        last = train()
    print((last - first) / (time.perf_counter() - began))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
