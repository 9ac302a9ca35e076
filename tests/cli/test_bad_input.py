import shlex
import shutil

import filelock
import pytest
import safetensors.torch
import torch

import playout


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    playout.train("cartpole", out=folder / "run", steps=64, num_games=4, T=5, num_eval=0)
    for name, damage in {
        "cut": lambda content: content[: len(content) // 2],
        "flipped": lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
        "blank": lambda content: b"",
    }.items():
        newest = max((shutil.copytree(folder / "run", folder / name) / "checkpoints").iterdir())
        newest.write_bytes(damage(newest.read_bytes()))
    safetensors.torch.save_file({"weight": torch.ones(1)}, folder / "foreign.safetensors")
    torch.save({"weight": torch.ones(1)}, folder / "pickled.pt")
    (folder / "broken.py").write_text("import playout\n\nplayout.nothing\n")
    (folder / "net.py").write_text(
        "import torch\n"
        "class Wrong(torch.nn.Linear):\n"
        "    def __init__(self, params): super().__init__(4, 2)\n"
        "class Bare(Wrong):\n"
        "    def __init__(self): pass\n"
        "import playout\n"
        "class Silent(playout.CompiledGame):\n"
        "    def describe(self): pass\n"
        "class Plain(Silent):\n"
        "    size: int = 9\n"
    )
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("trian minirts", "command 'trian'. Did you mean 'train'"),
        ("train", "Name a game"),
        ("train minrts", "game 'minrts'. Did you mean 'minirts'"),
        ("train CartPole-v1", "write gym:CartPole-v1"),
        ("games net.py:Silent", "must return playout.Rules"),
        ("games net.py:Plain", "needs @dataclass"),
        ("train cartpole --model net.py:Bare", "built as Model(params)"),
        ("bench nothing", "game 'nothing'"),
        ("check broken.py:Game", "broken.py, line 3"),
        ("train minirts --max_tik 5", "--max_tik"),
        ("train minirts --max_tick many", "many"),
        ("train minirts --max_tick 0", "max_tick must be from 1"),
        ("train minirts --minutes nan", "minutes must be a finite number"),
        ("train minirts --players 'type=AI_NN;type=AI_HARD'", "player type 'AI_HARD'"),
        ("train minirts --players type=AI_SIMPLE", "needs a player of type AI_NN"),
        ("train cartpole --model vgg", "model 'vgg'"),
        ("train cartpole --model resnet", "resnet needs [planes, H, W]"),
        ("train cartpole --model elf", "needs planes"),
        ("train cartpole --model net.py:Wrong", "must return (logits, value)"),
        ("train cartpole --method net.py:Wrong", "has `losses`"),
        ("train cartpole --method actor_critic --clip 0.1", "--clip"),
        ("train cartpole --device cuda:99", "device 'cuda:99'"),
        ("train cartpole --out run", "run already holds a run"),
        ("train cartpole --out net.py", "is a file"),
        ("train connect_four --out run --resume", "trained on cartpole, not on connect_four"),
        ("train cartpole --out run --resume --lr 0.5", "cannot be resumed with lr=0.5"),
        ("train cartpole --out run --resume --method actor_critic", "method=ppo"),
        ("train cartpole --out nowhere --resume", "no run or checkpoint at nowhere"),
        ("train cartpole --resume", "no run of cartpole"),
        ("train cartpole --out run --resume --load run", "do not go together"),
        ("train cartpole --out cut --resume", "cut off"),
        ("train cartpole --load run --width 7", "size mismatch"),
        ("train minirts --load run", "trained on cartpole, not on minirts"),
        ("eval minirts --load run", "trained on cartpole, not on minirts"),
        ("eval connect_four --players 'type=AI_NN,load=run'", "trained on CartPole"),
        ("eval cartpole --load cut", "Remove it to go back to step-0000000000000"),
        ("eval cartpole --load flipped", "checksum"),
        ("eval cartpole --load blank", "cut off"),
        ("eval cartpole --load foreign.safetensors", "not a checkpoint of Playout"),
        ("eval cartpole --load pickled.pt", "not a checkpoint"),
        ("eval cartpole --load .", "not a run's folder"),
        ("eval cartpole --load run --players type=AI_RANDOM", "no player is an AI_NN"),
        ("eval cartpole --load run --num_eval 0", "num_eval must be from 1"),
        ("eval cartpole --load", "--load"),
        ("eval cartpole", "needs a trained network"),
    ],
)
def test_bad_input_gives_one_error_with_the_cause_and_writes_nothing(
    command, cause, cli, original, monkeypatch
):
    monkeypatch.chdir(original)
    before = contents(original)
    code, output, errors = cli(*shlex.split(command))
    assert (code, output) == (2, "")
    assert cause in errors
    assert contents(original) == before


def test_two_trainers_cannot_share_a_folder(cli, original):
    with filelock.FileLock(original / "run" / ".lock"):
        code, _, errors = cli("train", "cartpole", "--resume", "--out", original / "run")
    assert (code, "Another process" in errors) == (2, True)
