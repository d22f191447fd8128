"""Games with a random outcome or opponent."""

from collections.abc import Iterator

from tabrl.model.mdp import MDP
from tabrl.utils.validation import validate_float, validate_int

_MAX_GAMBLER_GOAL = 3000  # The number of outcomes is about goal² / 2.

# A tic-tac-toe board is a string of nine marks, row by row.
_EMPTY = "."
_WINNING_LINES = [
    (0, 1, 2),
    (3, 4, 5),
    (6, 7, 8),
    (0, 3, 6),
    (1, 4, 7),
    (2, 5, 8),
    (0, 4, 8),
    (2, 4, 6),
]


def build_gambler(goal: int = 100, win: float = 0.4) -> MDP:
    """Stake whole coins on a biased toss until ruin or the goal, whose reward is 1."""
    goal = validate_int("goal", goal, minimum=2, maximum=_MAX_GAMBLER_GOAL)
    win = validate_float("win", win, 0, 1)
    outcomes = [
        (capital, stake, next_capital, probability, float(next_capital == goal))
        for capital in range(1, goal)
        for stake in range(1, min(capital, goal - capital) + 1)
        for next_capital, probability in ((capital + stake, win), (capital - stake, 1 - win))
    ]
    return MDP.from_outcomes(outcomes, states=range(goal + 1), discount=1)


def build_tic_tac_toe() -> MDP:
    """Move first against an opponent who plays at random: +1 for a win and −1 for a loss."""
    return MDP.from_function([_EMPTY * 9], _list_legal_moves, _generate_replies, discount=1)


def _list_legal_moves(board: str) -> list[int]:
    if _has_won(board, "X") or _has_won(board, "O"):
        return []
    return [square for square, mark in enumerate(board) if mark == _EMPTY]


def _generate_replies(board: str, square: int) -> Iterator[tuple[str, float, float]]:
    """(next board, probability, reward) after X marks `square` and O replies, if it can."""
    board = _mark_square(board, square, "X")
    replies = _list_legal_moves(board)
    if not replies:
        yield board, 1.0, float(_has_won(board, "X"))
    for reply in replies:
        next_board = _mark_square(board, reply, "O")
        yield next_board, 1 / len(replies), -float(_has_won(next_board, "O"))


def _mark_square(board: str, square: int, mark: str) -> str:
    return board[:square] + mark + board[square + 1 :]


def _has_won(board: str, mark: str) -> bool:
    return any(all(board[square] == mark for square in line) for line in _WINNING_LINES)
