"""Read Cassandra's .POMDP format (pomdp.org/code/pomdp-file-spec.html).

A preamble names the states, actions and observations, and may give the start. Entries follow:

    T: action : state : next state   probability
    O: action : next state : observation   probability
    R: action : state : next state : observation   value

`*` stands for every item. An entry that leaves out its last item or two gives a row or a matrix,
or one of `uniform`, `identity` and `reset` (the start). Later entries overwrite earlier ones.
"""

import math
from pathlib import Path

import numpy as np

from mnemogym.specs import InputError, unknown
from mnemogym.specs.text import read_text
from mnemogym.theory.arrays import Array
from mnemogym.theory.pomdp.tables import (
    MAX_COUNT,
    MAX_ENTRIES,
    Tables,
    check_sizes,
    checked_tables,
    stray_row,
)
from mnemogym.theory.pomdp.tokens import END, NUMBER, Tokens

MAX_FILE_BYTES = 2**24

_KINDS = ("states", "actions", "observations")
_PREAMBLE = ("discount", "values", *_KINDS)
_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
_EVERY = slice(None)
# Each wildcard can overwrite a whole table, so a short file could otherwise take hours.
_MOST_WRITES = 64 * MAX_ENTRIES


def read_pomdp(path: Path) -> Tables:
    """The tables in a file. A fault raises `InputError` with its line and cause."""
    return parse_pomdp(read_text(path, MAX_FILE_BYTES), str(path))


def parse_pomdp(text: str, source: str) -> Tables:
    """The tables in a file's text. Costs become negative rewards, and the discount is ignored."""
    return _Parser(Tokens(text, source)).parse()


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.items: dict[str, dict[str, int]] = {}
        self.sign, self.writes = 1, 0

    def parse(self) -> Tables:
        self.preamble()
        states, actions, observations = (len(self.items[kind]) for kind in _KINDS)
        self.start = self.start_belief(states)
        self.tables = {
            "T": np.zeros((actions, states, states)),
            "O": np.zeros((actions, states, observations)),
            "R": np.zeros((actions, states, 1, 1)),
        }
        # The line that last wrote to each row of probabilities.
        self.lines = {key: np.zeros((actions, states), int) for key in "TO"}
        while self.tokens.word != END:
            self.entry()
        for key in "TO":
            self.check_rows(key)
        moves, shown, rewards = self.tables.values()
        names = tuple(self.items["actions"])
        return checked_tables(self.start, moves, shown, self.sign * rewards, names)

    def preamble(self) -> None:
        tokens, seen = self.tokens, dict[str, int]()
        while tokens.word in _PREAMBLE:
            if tokens.word in seen:
                raise tokens.error(f"'{tokens.word}:' was given on line {seen[tokens.word]} too")
            seen[tokens.word] = tokens.line
            keyword = tokens.take()
            tokens.expect(":")
            if keyword == "discount":
                tokens.number(probability=True)
            elif keyword != "values":
                self.items[keyword] = self.declared(keyword)
            elif tokens.skip("cost"):
                self.sign = -1
            elif not tokens.skip("reward"):
                raise tokens.expected("'reward' or 'cost'")
        for kind in _KINDS:
            if kind not in self.items:
                raise tokens.expected(f"'{kind}:' in the preamble")
        try:
            check_sizes(*(len(self.items[kind]) for kind in _KINDS))
        except InputError as error:
            raise tokens.error(str(error), seen["states"]) from None

    def declared(self, kind: str) -> dict[str, int]:
        """A count or a list of names, as each item's index."""
        tokens, names = self.tokens, dict[str, int]()
        if _is_count(tokens.word):
            if not 1 <= int(tokens.word) <= MAX_COUNT:
                raise tokens.error(f"there are {tokens.word} {kind}; use 1 to {MAX_COUNT:,}")
            return {str(index): index for index in range(int(tokens.take()))}
        while not (names and self.at_statement):
            if self.at_statement or not tokens.word[0].isalpha():
                raise tokens.expected(f"a count of {kind}, or names that start with a letter")
            if tokens.word in names:
                raise tokens.error(f"two {kind} are named {tokens.word!r}")
            if len(names) == MAX_COUNT:
                raise tokens.error(f"there are over {MAX_COUNT:,} {kind}")
            names[tokens.take()] = len(names)
        return names

    @property
    def at_statement(self) -> bool:
        word, after = self.tokens.word, self.tokens.after
        return word == END or after == ":" or (word == "start" and after in ("include", "exclude"))

    def start_belief(self, states: int) -> Array:
        tokens, line = self.tokens, self.tokens.line
        if not tokens.skip("start"):
            return np.full(states, 1 / states)
        listed = tokens.take() if tokens.word in ("include", "exclude") else None
        tokens.expect(":")
        lone_index = _is_count(tokens.word) and not NUMBER.fullmatch(tokens.after) and states > 1
        if not listed and (tokens.word == "uniform" or (tokens.at_number and not lone_index)):
            start = self.values((states,), "start")[0]
            if stray_row(start) is not None:
                raise tokens.error(f"the start sums to {start.sum():.6g}, not 1", line)
            return start
        chosen = np.zeros(states, bool)
        while not (chosen.any() and self.at_statement):
            chosen[self.item("states")] = True
        chosen ^= listed == "exclude"
        if not chosen.any():
            raise tokens.error("every state is excluded from the start", line)
        return np.asarray(chosen / chosen.sum())

    def entry(self) -> None:
        tokens, line = self.tokens, self.tokens.line
        if tokens.at_number:
            raise tokens.error(f"{tokens.word} is one number too many for the entry before it")
        if tokens.word in (*_PREAMBLE, "start"):
            raise tokens.error(f"'{tokens.word}' is out of place: put the preamble, then the start")
        if tokens.word not in _AXES:
            raise tokens.expected("'T:', 'O:' or 'R:'")
        key = tokens.take()
        tokens.expect(":")
        axes = _AXES[key]
        index = [self.item(axes[0])]
        while len(index) < len(axes) and tokens.skip(":"):
            # The published grammar has a colon before a row of O, which most files leave out.
            if key == "O" and len(index) == 2 and self.at_row():
                break
            index.append(self.item(axes[len(index)]))
        shape = tuple(len(self.items[kind]) for kind in axes[len(index) :])
        if len(shape) > 2:
            raise tokens.expected("': state' after the action of a reward")
        values, lines = self.values(shape, key)
        if key == "R":
            self.widen_rewards(index, line)
        else:
            self.lines[key][tuple(index[:2])] = lines
        self.tables[key][tuple(index)] = values
        self.writes += self.tables[key][tuple(index)].size
        if self.writes > _MOST_WRITES:
            raise tokens.error(f"the entries so far write over {_MOST_WRITES:,} numbers", line)

    def at_row(self) -> bool:
        tokens = self.tokens
        named = tokens.word in self.items["observations"] or _is_count(tokens.word)
        return not named and (tokens.at_number or tokens.word == "uniform")

    def item(self, kind: str) -> int | slice:
        tokens, items = self.tokens, self.items[kind]
        if tokens.skip("*"):
            return _EVERY
        if tokens.word in items:
            return items[tokens.take()]
        if _is_count(tokens.word) and int(tokens.word) < len(items):
            return int(tokens.take())
        if tokens.word[:1].isalpha() and "0" not in items:
            raise tokens.error(str(unknown(kind[:-1], tokens.word[:40], items)).rstrip("."))
        raise tokens.expected(f"one of the {kind}, which are numbered 0 to {len(items) - 1}")

    def values(self, shape: tuple[int, ...], key: str) -> tuple[Array, Array | int]:
        """A number, a row or a matrix, and the line on which each row starts."""
        tokens, line, probability = self.tokens, self.tokens.line, key != "R"
        if shape and probability and tokens.skip("uniform"):
            return np.full(shape, 1 / shape[-1]), line
        if len(shape) == 2 and shape[0] == shape[1] and probability and tokens.skip("identity"):
            return np.eye(shape[0]), line
        if shape and key == "T" and tokens.skip("reset"):
            return self.start, line
        count, width = math.prod(shape), math.prod(shape[-1:])
        values, lines = np.empty(count), []
        for taken in range(count):
            if shape and not tokens.at_number:
                raise tokens.expected(f"number {taken + 1} of the {count} from line {line}")
            if taken % width == 0:
                lines.append(tokens.line)
            values[taken] = tokens.number(probability)
        return values.reshape(shape), np.array(lines) if len(shape) == 2 else line

    def widen_rewards(self, index: list[int | slice], line: int) -> None:
        """Rewards get an axis for the next state or the observation only once they need it."""
        rewards = self.tables["R"]
        shape = tuple(
            size if index[axis : axis + 1] == [_EVERY] else len(self.items[kind])
            for axis, (size, kind) in enumerate(zip(rewards.shape, _AXES["R"], strict=True))
        )
        if (size := math.prod(shape)) > MAX_ENTRIES:
            cause = f"the rewards would hold {size:,} numbers; the limit is {MAX_ENTRIES:,}"
            raise self.tokens.error(cause, line)
        if shape != rewards.shape:
            self.tables["R"] = np.broadcast_to(rewards, shape).copy()

    def check_rows(self, key: str) -> None:
        if (row := stray_row(self.tables[key])) is None:
            return
        action, state = list(self.items["actions"])[row[0]], list(self.items["states"])[row[1]]
        line, total = int(self.lines[key][row]), self.tables[key][row].sum()
        fault = f"sums to {total:.6g}, not 1" if line else "is never given"
        raise self.tokens.error(f"the row '{key}: {action} : {state}' {fault}", line)


def _is_count(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 19
