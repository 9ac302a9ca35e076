"""Elo ratings from the matches of a round robin: the Bradley-Terry model, with a draw as half."""

import math

import numpy as np

ELO_PER_LOGIT = 400 / math.log(10)
_NEWTON_STEPS = 100


def elo_ratings(wins: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the [P] likeliest ratings, whose mean is 0, and their standard errors.

    Each pair is given half a win and half a loss more, which keeps a clean sweep finite. The errors
    come from the spread of the results themselves, so they are right for any share of draws.

    Args:
        wins: [P, P] games that the row's player won against the column's.
        draws: [P, P] games that they drew.
    """
    wins = wins + 0.5 * (1 - np.eye(len(wins)))
    games, points = wins + wins.T + draws, wins + draws / 2
    ratings = np.zeros(len(wins))
    for _ in range(_NEWTON_STEPS):
        expected = 1 / (1 + np.exp(ratings[None] - ratings[:, None]))
        inverse = _inverse_around_mean(_laplacian(games * expected * (1 - expected)))
        ratings += np.clip(inverse @ (points - games * expected).sum(1), -1, 1)
    variance = wins + draws / 4 - points**2 / np.maximum(games, 1)  # Of each pair's points.
    errors = np.sqrt(np.diag(inverse @ _laplacian(variance) @ inverse))
    return ELO_PER_LOGIT * (ratings - ratings.mean()), ELO_PER_LOGIT * errors


def _laplacian(by_pair: np.ndarray) -> np.ndarray:
    return np.diag(by_pair.sum(1)) - by_pair


def _inverse_around_mean(matrix: np.ndarray) -> np.ndarray:
    """Only differences of ratings are known, so the matrix has no inverse along their mean."""
    mean = np.full_like(matrix, 1 / len(matrix))
    return np.linalg.inv(matrix + mean) - mean
