"""GameContext with your own callbacks: one group acts, and another receives windows."""

import torch

import playout

game = playout.make("minirts", players="type=AI_NN,fs=50;type=AI_SIMPLE,fs=20")
groups = {
    "actor": playout.Group(batchsize=128, input=["s", "legal"], reply=["a", "pi"]),
    "train": playout.Group(batchsize=128, T=20, input=["s", "a", "pi", "r", "terminal"]),
}


def act(batch):
    pi = batch["legal"] / batch["legal"].sum(dim=1, keepdim=True)
    return {"a": torch.multinomial(pi, 1)[:, 0], "pi": pi}


def learn(batch):
    rewards = batch["r"][:-1]  # The last row comes again, as the first of the next window.
    print(
        f"s is {list(batch['s'].shape)}; {(rewards > 0).sum()} wins, {(rewards < 0).sum()} losses"
    )


with playout.GameContext(game, groups, num_games=256, seed=0) as context:
    context.reg_callback("actor", act)
    context.reg_callback("train", learn)
    for _ in range(200):
        context.run()
    print(context.stats)
