"""The options of a search: flags such as --mcts_simulations, and keys such as simulations=200."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from playout.common.errors import PlayoutError, unknown
from playout.common.options import Fraction, Options, Range, option_types, values_of
from playout.games.contract import CompiledGame, Game
from playout.games.layout import Continuous
from playout.games.players import (
    AI_MCTS,
    AI_RANDOM,
    AI_REDUCED_MCTS,
    SEARCHERS,
    Player,
    parse_players,
    typed_settings,
)

PREFIX = "mcts_"
MAX_SIMULATIONS = 10_000_000
_USUAL_SIMULATIONS = 1000
_TIMED_LEAVES = 16
_OF_REAL_STATES = (
    *("leaves", "playout_share", "symmetries", "persistent_tree"),
    *("playout", "opponent", "horizon", "prune", "see_hidden"),
)
"""Keys that mean nothing to a search that never steps the game."""


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Options):
    """Tree search. Each flag is also a key of a searching player, without its mcts_."""

    mcts_simulations: Annotated[int, Range(0, MAX_SIMULATIONS)] = 0
    """Simulations for each move. 0 means 1,000, or as many as fit in mcts_seconds."""
    mcts_seconds: Annotated[float, Range(0, 10**6)] = 0.0
    """Above 0, the most time for one move."""
    mcts_leaves: Literal["playouts", "network"] = "playouts"
    """What values a new leaf: a game played out, or a network."""
    mcts_playout_share: Fraction = 0.0
    """With a network, this share of a leaf's value comes from a playout all the same."""
    mcts_selection: Literal["auto", "uct", "puct", "gumbel"] = "auto"
    """How a simulation chooses its edges. auto is uct with playouts, and puct with a network."""
    mcts_puct: Annotated[float, Range(0, 100)] = 1.25
    """The weight of exploration in uct and puct, for values from -1 to 1."""
    mcts_use_prior: bool = True
    """Without it, the network gives values only, and all legal actions start out equal."""
    mcts_unexplored_q_zero: bool = False
    """In puct, an untried edge counts as even, and not as the mean of its node and its siblings."""
    mcts_considered: Annotated[int, Range(1, 4096)] = 16
    """In gumbel, the actions that sequential halving starts with."""
    mcts_value_scale: Annotated[float, Range(0, 100)] = 0.3
    """In gumbel, the weight of values against priors."""
    mcts_gumbel_noise: bool = False
    """In gumbel, draw the actions to consider from the prior, and not take its likeliest."""
    mcts_epsilon: Fraction = 0.0
    """The share of Dirichlet noise in the root's priors."""
    mcts_alpha: Annotated[float, Range(0, 1000)] = 0.0
    """That noise's concentration. 0 means 10 over the number of legal actions."""
    mcts_rollout_per_batch: Annotated[int, Range(0, 1024)] = 0
    """Leaves of one tree that the network values together. 0 means 1, or 16 with mcts_seconds."""
    mcts_virtual_loss: Annotated[float, Range(0, 100)] = 1.0
    """The losses that a leaf counts as while it awaits its value."""
    mcts_symmetries: bool = False
    """Show the network each leaf under a random symmetry of the game."""
    mcts_pseudo_games: Annotated[int, Range(0, 10**6)] = 0
    """Each new edge starts with this many games, of which a random number were won."""
    mcts_persistent_tree: bool = False
    """Keep the part of the tree that the game has moved into."""
    mcts_max_nodes: Annotated[int, Range(0, 4 * MAX_SIMULATIONS)] = 0
    """Room in a tree; a full one ends its search early. 0 fits it to the simulations."""
    mcts_pick_method: Literal["most_visited", "strongest_prior", "uniform_random"] = "most_visited"
    """How the move is chosen after the search."""
    mcts_sample_moves: Annotated[int, Range(0, 2**62)] = 0
    """Until the game's clock shows this, the move is drawn in proportion to its visits."""
    mcts_resign: Fraction = 0.0
    """Resign where the best move's value is less than this above -1."""
    mcts_never_resign: Fraction = 0.0
    """The share of games that are played out all the same."""
    mcts_playout: str = AI_RANDOM
    """The script that plays the playouts."""
    mcts_opponent: str = AI_RANDOM
    """Where players move at once: the script that stands in for the others."""
    mcts_horizon: Annotated[int, Range(1, 10**9)] = 100_000
    """After this many of the game's steps, a simulation counts the game as over."""
    mcts_discount: Fraction = 1.0
    """The worth of a reward that comes one decision later."""
    mcts_prune: bool = True
    """Leave out the legal actions that the game marks as pointless."""
    mcts_see_hidden: bool = False
    """Allow a search of a game with hidden information, all of which it then sees."""
    mcts_save_tree_filename: str = ""
    """Append each move's tree to this text file."""
    mcts_verbose: bool = False
    """Trace each simulation on standard error."""
    mcts_verbose_time: bool = False
    """Report the time of each search on standard error."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.selection != "gumbel":
            return
        if self.mcts_seconds and not self.mcts_simulations:
            raise PlayoutError("selection=gumbel plans its simulations, so seconds needs both.")
        for name in ("epsilon", "pseudo_games"):
            if getattr(self, PREFIX + name):
                raise PlayoutError(
                    f"selection=gumbel and {name} do not go together; gumbel_noise gives variety."
                )

    @property
    def uses_network(self) -> bool:
        return self.mcts_leaves == "network"

    @property
    def selection(self) -> str:
        usual = "puct" if self.uses_network else "uct"
        return usual if self.mcts_selection == "auto" else self.mcts_selection

    @property
    def simulations(self) -> int:
        usual = MAX_SIMULATIONS if self.mcts_seconds else _USUAL_SIMULATIONS
        return self.mcts_simulations or usual

    @property
    def leaves_at_once(self) -> int:
        usual = _TIMED_LEAVES if self.mcts_seconds else 1
        return (self.mcts_rollout_per_batch or usual) if self.uses_network else 1

    def changed(self, game: Game) -> dict[str, Any]:
        """Return the options that differ from their defaults in `game`."""
        usual = values_of(defaults_in(type(game)))
        return {name: value for name, value in values_of(self).items() if value != usual[name]}


def options_of(player: Player) -> SearchOptions:
    """Return the search options among a player's keys."""
    keys = {PREFIX + key: value for key, value in search_keys(player).items()}
    return typed_settings(Player(player.type, **keys), SearchOptions)


def search_keys(player: Player) -> dict[str, Any]:
    return {key: value for key, value in player.settings if PREFIX + key in _NAMES}


def defaults_in(game: type[Game]) -> SearchOptions:
    return options_of(_usual_searcher(game))


def resigns(value: Any, margin: float) -> Any:
    return (margin > 0) & (value < margin - 1)


def overruled(player: Player, flags: Mapping[str, Any]) -> Player:
    """Put `flags` in place of a player's keys. A time limit replaces a number of simulations."""
    dropped = {*flags, *(["mcts_simulations"] if "mcts_seconds" in flags else [])}
    kept = [key for key, _ in player.settings if PREFIX + key not in dropped]
    return with_defaults(player.with_only(kept), flags)


def with_defaults(player: Player, options: Mapping[str, Any]) -> Player:
    """Give a searcher those of the search `options` that it has no key for."""
    if player.type not in SEARCHERS:
        return player
    keys = {name.removeprefix(PREFIX): value for name, value in options.items() if name in _NAMES}
    return player.replace(**keys | dict(_without_prefixes(player).settings))


def checked_searcher(game: Game, player: Player) -> Player:
    """Return a searcher with the game's defaults, and its keys in their proper types, or raise."""
    usual, player = _usual_searcher(type(game)), _without_prefixes(player)
    if player.type == AI_REDUCED_MCTS:
        keys = dict(usual.without(_OF_REAL_STATES).settings)
    else:
        keys = dict(usual.settings) | ({"leaves": "network"} if player.load else {})
    if "seconds" in dict(player.settings):
        keys.pop("simulations", None)
    player = player.replace(**keys | dict(player.settings))
    own, known = [name.removeprefix(PREFIX) for name in _NAMES], option_types(game.player_settings)
    for key, _ in player.settings:
        if key not in own and key not in known:
            raise unknown(f"key of {player.type}:", key, [*known, *own])
    options = options_of(player)
    if options.mcts_resign and not (isinstance(game, CompiledGame) and game.rules.is_duel):
        raise PlayoutError(f"resign needs two seats and a winner, which {game.title} has not.")
    if player.type == AI_REDUCED_MCTS:
        _check_latent_fit(game, player)
    else:
        assert isinstance(game, CompiledGame)
        _check_fit(game, options)
    given = player.with_only(own).settings
    return player.replace(**{key: getattr(options, PREFIX + key) for key, _ in given})


def _usual_searcher(game: type[Game]) -> Player:
    return parse_players(f"type={AI_MCTS},{getattr(game, 'search_defaults', '')}")[0]


def _without_prefixes(player: Player) -> Player:
    keys = {key.removeprefix(PREFIX): value for key, value in player.settings}
    if len(keys) < len(player.settings):
        raise PlayoutError(f"The player '{player}' has a key both with and without {PREFIX}.")
    return player.with_only(()).replace(**keys)


def _check_latent_fit(game: Game, player: Player) -> None:
    if given := player.with_only(_OF_REAL_STATES).settings:
        raise PlayoutError(
            f"{AI_REDUCED_MCTS} and {given[0][0]} do not go together: it plans in a learned model, "
            "and never steps the game."
        )
    if isinstance(game.role_of(0, player).action, Continuous):
        raise PlayoutError(f"{AI_REDUCED_MCTS} and continuous actions do not go together.")


def _check_fit(game: CompiledGame, options: SearchOptions) -> None:
    rules = game.rules
    for script in (options.mcts_playout, options.mcts_opponent):
        if script not in (AI_RANDOM, *rules.scripts):
            raise unknown("script for a search:", script, [AI_RANDOM, *rules.scripts])
    if rules.has_hidden_information and not options.mcts_see_hidden:
        raise PlayoutError(
            f"{game.title} has hidden information, and {AI_MCTS} plans on the true state. To "
            "allow that, give it see_hidden=true."
        )
    if options.uses_network and rules.takes_turns and rules.seats > 1 and not rules.has_winner:
        raise PlayoutError(
            f"{game.title} has no winner, so one seat's value says nothing of the others'. Search "
            "it with playouts."
        )


_NAMES = [field.name for field in dataclasses.fields(SearchOptions)]
