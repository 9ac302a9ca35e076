"""A run's configuration: one flat set of options, dealt out to the game, trainer and parts."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from playout.common import plugins
from playout.common.options import (
    Count,
    Fraction,
    NonNegative,
    NumGames,
    Options,
    Range,
    Seed,
    deal_out,
    defaults_of,
    option_types,
    values_of,
)
from playout.games import registry
from playout.games.contract import Game
from playout.games.outside.game import PythonGame
from playout.games.registry import AnyGame
from playout.learn.experience import EXPERIENCES, Experience
from playout.learn.extras import Extras, Recurrence
from playout.learn.machine import Machine
from playout.learn.match import Saving
from playout.learn.parts import REGISTRIES, Part
from playout.learn.recipes import DECIDING_OPTIONS, option_traits, python_traits, recipe
from playout.learn.remote.options import Remote
from playout.search.options import defaults_in

DEFAULT_MINUTES = 2.0
TRAITS = ("device", "env_kwargs", *DECIDING_OPTIONS)
"""Options that decide what the defaults of others are."""


@dataclass(frozen=True, kw_only=True)
class Budget(Options):
    """How long to train. These, and where the work runs, may change when a run is resumed."""

    minutes: NonNegative | None = None
    """Stop after this much training, compiling and evaluation aside."""
    steps: Annotated[int, Range(0, 2**62)] | None = None
    """Stop at the first update that brings the run's trained decisions to this many."""
    num_eval: Annotated[int, Range(0, 10**9)] = 1000
    """Fresh games in the closing evaluation; 0 skips it."""
    checkpoint_minutes: NonNegative = 1.0
    """Time between checkpoints."""
    keep_checkpoints: Count = 3
    """How many of the newest checkpoints are kept."""


@dataclass(frozen=True, kw_only=True)
class Training(Options):
    """How the trainer works."""

    seed: Seed = 0
    """Decides the games, the first weights and every draw."""
    num_games: NumGames = 256
    """Games played side by side."""
    T: Annotated[int, Range(2, 100_000)] = 33
    """Rows in a training window. The last opens the next window, so T - 1 are trained on."""
    batchsize: Count | None = None
    """Windows in one update, by default one for each learning seat; or positions, or lives."""
    lr: NonNegative = 1e-3
    """Adam's learning rate at the start."""
    lr_halving: Annotated[int, Range(0)] = 0
    """The rate is lr / (1 + steps / lr_halving); 0 keeps it constant."""
    adam_eps: NonNegative = 1e-5
    """Adam's epsilon."""
    grad_clip_norm: NonNegative = 1.0
    """The longest gradient over all weights; 0 turns clipping off."""
    freq_update: Count = 1
    """Updates between copies of the learning network to the acting one."""
    average: Fraction = 0.0
    """The saved policy is a mean of the weights over about this latest share of the updates."""
    log_steps: Count = 50_000
    """Decisions between rows of metrics."""


_OWN_SECTIONS = {
    "budget": Budget,
    "machine": Machine,
    "remote": Remote,
    "saving": Saving,
    "training": Training,
}
_TREE_DUMP = "mcts_save_tree_filename"
_USUAL_PARTS = {"model": "mlp", "method": "ppo", "sampler": "masked"}
MAY_CHANGE_ON_RESUME = (
    *option_types(Budget),
    *option_types(Machine),
    *option_types(Remote),
    *option_types(Saving),
    _TREE_DUMP,
)


@dataclass(frozen=True)
class RunConfig:
    game: Game
    parts: Mapping[str, Part]
    sections: Mapping[str, Any]
    """The option objects: budget, machine, remote, saving, training, game, and the parts'."""

    @property
    def budget(self) -> Budget:
        return self.sections["budget"]

    @property
    def machine(self) -> Machine:
        return self.sections["machine"]

    @property
    def remote(self) -> Remote:
        return self.sections["remote"]

    @property
    def saving(self) -> Saving:
        return self.sections["saving"]

    @property
    def training(self) -> Training:
        return self.sections["training"]

    @functools.cached_property
    def extras(self) -> Extras:
        method = self.parts["method"].instance(self.sections["method"])
        return Extras.of(self.parts["model"].cls, method, self.sections["recurrence"])

    def changed(self, section: str, **options: Any) -> "RunConfig":
        changed = dataclasses.replace(self.sections[section], **options)
        return dataclasses.replace(self, sections={**self.sections, section: changed})

    def to_json(self) -> dict[str, Any]:
        options = {name: values_of(section) for name, section in self.sections.items()}
        return {
            "game": registry.name_of(type(self.game)),
            "title": self.game.title,
            **({"protocol": self.game.protocol} if self.game.protocol else {}),
            **{kind: part.name for kind, part in self.parts.items()},
            "extras": values_of(self.extras),
            "options": options | {"game": registry.options_of(self.game)},
        }


@dataclass(frozen=True)
class Draft:
    """The classes of a run and their defaults, before the user's options are applied."""

    parts: Mapping[str, Part]
    classes: Mapping[str, type]
    defaults: Mapping[str, Any]

    def complete(self, options: Mapping[str, Any]) -> RunConfig:
        defaults = dict(self.defaults)
        if options.get("minutes") is not None or options.get("steps") is not None:
            defaults |= {"minutes": None, "steps": None}  # The recipe's whole budget goes.
        elif defaults.get("minutes") is None and defaults.get("steps") is None:
            defaults["minutes"] = DEFAULT_MINUTES
        given = {n: v for n, v in options.items() if v is not None or n not in ("minutes", "steps")}
        sections = deal_out(self.classes, given, defaults)
        return RunConfig(sections["game"], self.parts, sections)


def draft(
    game: AnyGame,
    choices: Mapping[str, Any],
    stored: Mapping[str, Any] | None = None,
    sections: tuple[str, ...] = (),
) -> Draft:
    """Work out a run's classes and defaults.

    Args:
        choices: the model, method, sampler and TRAITS that the user gave, if any.
        stored: the configuration of an earlier run, as `RunConfig.to_json` gave it.
        sections: which sections of `stored` replace the recipe.
    """
    game_class = registry.class_of(game)
    name, count = registry.name_of(game_class), None
    names = {"game": name, "family": name.partition(":")[0]}
    if issubclass(game_class, PythonGame):  # Nothing is known of it until one is made.
        earlier = stored["options"]["game"] if stored is not None else {}
        earlier = values_of(game) if isinstance(game, Game) else earlier
        keywords = choices.get("env_kwargs") or earlier.get("env_kwargs", "{}")
        specimen = game_class(env_kwargs=keywords)
        names, count = names | python_traits(specimen), specimen.fixed_count
    inherited = _inherited(game_class, stored, sections)
    known = inherited | (values_of(game) if isinstance(game, Game) else {})
    known |= {name: choices[name] for name in TRAITS if choices.get(name) is not None}
    names = option_traits(known) | names
    names["device"] = str(choices.get("device") or "cpu").partition(":")[0]
    parts: dict[str, Part] = {}
    for kind in ("method", "model", "sampler"):  # Each may decide the usual choice of the next.
        if (choice := choices.get(kind)) is None and stored is not None and kind in sections:
            parts[kind] = Part.named_by_file(kind, stored[kind])
        else:
            parts[kind] = Part.named_by_user(kind, choice or (_USUAL_PARTS | recipe(names))[kind])
        names[kind] = parts[kind].name
    parts = {kind: parts[kind] for kind in REGISTRIES}
    defaults = (
        values_of(defaults_in(game_class)) | recipe(names) | getattr(game_class, "defaults", {})
    )
    defaults |= {"num_games": count} if count else {}
    for part in parts.values():
        defaults |= part.defaults
    defaults |= inherited
    # The run may come from another machine, and decides neither what is written nor what is joined.
    defaults |= {"workers": None, "device": "cpu", _TREE_DUMP: "", **values_of(Saving())}
    defaults |= values_of(Remote()) | {"games_on": "auto", "compile_model": False}
    if isinstance(game, Game):
        # The recipe's help stays, unless the game was made with some of its own.
        usual = defaults_of(game)
        unset = {name for name in game.curricula if getattr(game, name) == usual[name]}
        defaults |= {name: value for name, value in values_of(game).items() if name not in unset}
    classes = {kind: part.options_class for kind, part in parts.items()}
    classes |= {"recurrence": Recurrence}
    classes |= experience_of(parts["method"]).sections
    return Draft(parts, {**_OWN_SECTIONS, "game": game_class, **classes}, defaults)


def experience_of(method: Part) -> type[Experience]:
    return plugins.find("experience", getattr(method.cls, "experience", "windows"), EXPERIENCES)


def _inherited(
    game_class: type[Game], stored: Mapping[str, Any] | None, sections: tuple[str, ...]
) -> dict[str, Any]:
    if stored is None:
        return {}
    options: dict[str, Any] = {}
    for section in sections:
        values = stored["options"].get(section, {})
        is_new_run = section == "game" and "training" not in sections
        options |= game_class.handed_on(values) if is_new_run else values
    return options
