"""One run: from options to a run folder and its closing evaluation."""

import contextlib
import json
import signal
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from playout.common.errors import PlayoutError
from playout.common.options import defaults_of
from playout.games import registry
from playout.games.players import learner_in
from playout.games.registry import AnyGame
from playout.learn import trust
from playout.learn.checkpoint import Checkpoint
from playout.learn.config import MAY_CHANGE_ON_RESUME, Draft, RunConfig, draft, experience_of
from playout.learn.evaluation import evaluate
from playout.learn.match import Match
from playout.learn.parts import REGISTRIES
from playout.learn.progress import Display
from playout.learn.results import Figures
from playout.learn.run_folder import RunFolder, open_checkpoint
from playout.learn.seating import check_held_out
from playout.learn.threads import torch_threads
from playout.learn.trainer import Trainer
from playout.records.corpus import NoPositions


@dataclass(frozen=True)
class Run:
    path: Path
    steps: int
    seconds: float
    evaluation: Figures | None

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Plan:
    """Where a run goes and what it starts from, before the user's options are applied."""

    folder: RunFolder
    resume: bool
    checkpoint: Checkpoint | None
    draft: Draft
    series: Path | None = None
    """The folder of the seeds that this run is one of."""


def plan(
    game: AnyGame,
    out: str | Path | None,
    resume: bool,
    load: str | Path | None,
    choices: Mapping[str, Any],
) -> Plan:
    if resume and load is not None:
        raise PlayoutError("resume and load do not go together: a resumed run has its own weights.")
    game_class = registry.class_of(game)
    name = registry.name_of(game_class)
    folder = RunFolder.default(name, resume=resume) if out is None else RunFolder(out)
    source = folder.path if resume else load
    if source is None:
        return Plan(folder, False, None, draft(game, choices))
    checkpoint = open_checkpoint(source)
    checkpoint.check_class(game_class)
    sections = tuple(checkpoint.config["options"]) if resume else ("game", "model", "recurrence")
    return Plan(folder, resume, checkpoint, draft(game, choices, checkpoint.config, sections))


def carry_out(plan: Plan, options: Mapping[str, Any], *, quiet: bool = False) -> Run:
    config, folder, checkpoint = plan.draft.complete(options), plan.folder, plan.checkpoint
    if not plan.resume:
        folder.check_unused()
    elif checkpoint is not None:
        _check_unchanged(config, checkpoint)
    display = Display(quiet=quiet)
    _check_lineup(config)
    _vet_players(config, checkpoint, options)
    with contextlib.ExitStack() as workers, torch.random.fork_rng(devices=[]):
        experience, learners = _open(config, workers)
        with torch_threads(config.machine.torch_threads):
            trainer = Trainer(config, experience, display, learners)
        if checkpoint is not None:
            checkpoint.check_role(config.game, experience.context.params)
            check_held_out(config.game, checkpoint)
            if not plan.resume:
                trainer.learner.start_from(checkpoint)
            else:
                trainer.resume(checkpoint)
                if options.get("minutes") is not None:  # Minutes given now are further minutes.
                    trainer.minutes = trainer.seconds / 60 + options["minutes"]
                elif options.get("steps") is None:
                    trainer.minutes = checkpoint.facts["progress"]["minutes"]
        with folder.opened(resume=plan.resume):
            display.say(f"Training {config.game.title} in {folder.path}")
            if plan.resume and checkpoint is not None:
                _mention_dropped_saving(config, checkpoint, display)
            try:
                interruption = trainer.run(folder)
            except Exception:
                if not plan.resume and trainer.learner.steps == 0:
                    folder.discard()
                raise
            if interruption is not None:
                display.say(
                    f"Stopped and saved. Continue with --resume --out {plan.series or folder.path}"
                )
                if interruption == signal.SIGINT:
                    raise KeyboardInterrupt
                raise SystemExit(128 + interruption)
            workers.close()
            evaluation = _closing_evaluation(config, folder, display)
    return Run(folder.path, trainer.learner.steps, trainer.seconds, evaluation)


def _open(config: RunConfig, workers: contextlib.ExitStack) -> tuple[Any, Any]:
    """Return the experience, and the other learners if there are any. Only now is Ray imported."""
    kind, learners = experience_of(config.parts["method"]), None
    source: Any = kind
    if config.remote.learners > 1:  # First, as the workers take what room is left.
        from playout.learn.remote.learners import Learners

        learners = Learners(config, kind.batch_axis or 0)
        workers.callback(learners.close)
    if config.remote.has_actors:
        from playout.learn.remote.actors import RemoteActors as source
    experience = source(config)
    workers.callback(experience.close)
    return experience, learners


def _mention_dropped_saving(config: RunConfig, checkpoint: Checkpoint, display: Display) -> None:
    """A stored run does not decide which files are written."""
    stored = checkpoint.config["options"].get("saving", {})
    for name in ("save_replay_prefix", "cmd_dumper_prefix", "save_sgf"):
        if stored.get(name) is not None and getattr(config.saving, name) is None:
            display.say(f"Games are no longer kept. To go on keeping them, give --{name} again.")


def _closing_evaluation(config: RunConfig, folder: RunFolder, display: Display) -> Figures | None:
    """Judge the checkpoint as `playout eval` would, but always from the learner's side."""
    if not config.budget.num_eval:
        return None
    game = config.game.without_curricula()
    lineup = game.lineup()
    what = "fresh games" if game.facts.needs_actions else "held-out positions"
    display.say(f"Evaluating on {config.budget.num_eval:,} {what}")
    side = learner_in(lineup).name if len(lineup) > 1 else None
    match = Match(num_eval=config.budget.num_eval, seed=config.training.seed, side=side)
    options = vars(match) | vars(config.machine)
    options |= {} if game.facts.needs_actions else {"split": "test"}
    try:
        evaluation = evaluate(game, folder.path, model=config.parts["model"].cls, **options)
    except NoPositions:
        display.say("No record is held out, so there is no evaluation.")
        return None
    folder.write_json("evaluation.json", dict(evaluation))
    return evaluation


def _check_lineup(config: RunConfig) -> None:
    game, method = config.game, config.parts["method"]
    networks = [player for player in game.lineup() if player.needs_network]
    if not experience_of(method).seats_lineup:
        if any(game.opening(player).backup for player in game.lineup()):
            raise PlayoutError(
                f"backup and the method {method.name} do not go together: it does not train with "
                "players."
            )
        if any(one.load for one in networks):
            raise PlayoutError(
                f"A player's load key and the method {method.name} do not go together. To start "
                "from weights, use --load."
            )
    if networks and all(one.load for one in networks):
        raise PlayoutError(
            "A player's load key freezes it, so nobody would learn. To start from weights, use "
            "--load."
        )


def _vet_players(config: RunConfig, checkpoint: Checkpoint | None, given: Container[str]) -> None:
    stored = {} if checkpoint is None else checkpoint.config["options"]
    flags = {"game": "players", **experience_of(config.parts["method"]).player_options}
    for section, flag in flags.items():
        players = getattr(config.sections[section], flag)
        is_inherited = flag not in given and players == stored.get(section, {}).get(flag)
        trust.vet_players(players or config.game.lineup(), flag, are_stored=is_inherited)


def _check_unchanged(config: RunConfig, checkpoint: Checkpoint) -> None:
    def flat(described: Mapping[str, Any]) -> dict[str, Any]:
        names = {kind: described[kind].rpartition(":")[2] for kind in REGISTRIES}  # Files may move.
        return names | {
            k: v for section in described["options"].values() for k, v in section.items()
        }

    stored, wanted = flat(checkpoint.config), flat(json.loads(json.dumps(config.to_json())))
    for section in config.sections.values():  # A run that is older than an option had its default.
        usual = {name: one for name, one in defaults_of(section).items() if name in wanted}
        stored = json.loads(json.dumps(usual)) | stored
    for name, value in wanted.items():
        is_free = name in MAY_CHANGE_ON_RESUME or name in config.game.locations
        if not is_free and stored.get(name, value) != value:
            raise PlayoutError(
                f"The run has {name}={stored[name]}, so it cannot be resumed with {name}={value}. "
                "To start a new run from its weights, use --load."
            )
