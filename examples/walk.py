"""ELF's tutorial game as a Simulator: a walk from 0 to 6 that pays 1 at position 4."""

import torch
from rich.progress import track

import playout


class Walk(playout.Simulator):
    num_action = 2  # 0 goes up, 1 goes down.

    def restart(self):
        self.position = 0

    @property
    def terminal(self):
        return self.position == 6

    def get_key(self, key):
        return {"s": self.position, "r": float(self.position == 4)}[key]

    def set_key(self, key, value):
        self.position = max(self.position + (1 if value == 0 else -1), 0)


groups = {
    "actor": playout.Group(batchsize=8, input=["s"], reply=["a"]),
    "train": playout.Group(batchsize=8, T=1, input=["s", "a", "r", "terminal"]),
}
rewards = []

with playout.GameContext(Walk, groups, num_games=32) as context:
    context.reg_callback("actor", lambda batch: {"a": torch.randint(2, (batch.size,))})
    context.reg_callback("train", lambda batch: rewards.append(batch["r"].mean()))
    for _ in track(range(5000), description="Walking"):
        context.run()
    print(f"{context.stats.episodes} walks, {sum(rewards) / len(rewards):.3f} reward a step")
