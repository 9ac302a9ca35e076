"""`playout gpu`."""

import json
import time

import torch

from playout.batching.tensors import find_device
from playout.cli import flags
from playout.common.errors import unknown
from playout.common.options import deal_out
from playout.pools.cuda import gpu
from playout.trials.catalogue import TRIALS
from playout.trials.running import run_trials
from playout.trials.trial import FAILED, NOT_RUN, TrialOptions


def run(arguments: list[str]) -> int:
    classes = {"trials": TrialOptions, "output": flags.Output}
    options, output = deal_out(
        classes, flags.parse("playout gpu", classes, {}, arguments), {}
    ).values()
    trials = [trial for trial in TRIALS if options.only in trial.name]
    if not trials:
        raise unknown("trial", options.only, [trial.name for trial in TRIALS])
    find_device(options.device)
    card, began, outcomes = gpu.open_gpu(options.device).name, time.monotonic(), {}
    width = max(len(trial.name) for trial in trials)
    with flags.quiet_stdout(output.json):
        print(f"{card}, PyTorch {torch.__version__}. The targets are for one H100.")
        for trial, outcome in run_trials(trials, options):
            outcomes[trial.name] = outcome
            print(f"{trial.name:<{width}}  {outcome.verdict:<8}  {outcome.result}", flush=True)
        print(f"{time.monotonic() - began:.0f} s")
    is_ok = not any(outcome.verdict in (FAILED, NOT_RUN) for outcome in outcomes.values())
    if output.json:
        rows = {name: outcome._asdict() for name, outcome in outcomes.items()}
        print(json.dumps({"ok": is_ok, "gpu": card, "trials": rows}))
    return 0 if is_ok else 1
