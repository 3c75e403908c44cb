"""Splits bytes into runs and numbers them, so that slower rules run once for each distinct run."""

import numpy as np

from dla_store.jit import kernel

BREAK = -1  # stands in the stream for a blank line
_LINE_END = 10
_SPACE, _OTHER = 0, 1


def byte_table(in_a_run: bytes) -> np.ndarray:
    """Maps a run's bytes to themselves in lower case, and any other to its class."""
    table = np.full(256, _OTHER, np.uint8)
    table[list(b" \t\r\n\f\v")] = _SPACE
    table[list(in_a_run)] = list(in_a_run.lower())
    return table


class Numbering:
    """Gives each distinct run the next free number."""

    def __init__(self) -> None:
        self._slots = np.zeros((1 << 16, 2), np.uint64)
        self._letters = np.zeros(1 << 20, np.uint8)
        self._starts = np.zeros(len(self._slots) // 2 + 1, np.int64)
        self._count = 0
        self.longest = 0  # the length of the longest run, in bytes

    def number(self, text: bytes | np.ndarray, table: np.ndarray) -> np.ndarray:
        """The number of each run in the text, with BREAK for each blank line."""
        data = np.frombuffer(text, np.uint8)
        data.flags.writeable = False
        numbers = np.empty(len(data) + 1, np.int32)
        if (needed := self._starts[self._count] + len(data) + 1) > len(self._letters):
            self._letters = np.concatenate([self._letters, np.zeros(needed, np.uint8)])
        position, written, known = 0, 0, self._count
        while True:
            position, written, self._count = _number_runs(
                data, position, table, self._slots, self._letters, self._starts, self._count,
                numbers, written,
            )  # fmt: skip
            if position == len(data):
                new_lengths = np.diff(self._starts[known : self._count + 1]) - 1
                self.longest = int(new_lengths.max(initial=self.longest))
                return numbers[:written].copy()
            full, self._slots = self._slots, np.zeros((4 * len(self._slots), 2), np.uint64)
            _rehash(full, self._slots)
            self._starts = np.resize(self._starts, len(self._slots) // 2 + 1)

    def runs(self) -> list[str]:
        """The distinct runs, by number."""
        return self._letters[: self._starts[self._count]].tobytes().decode().split("\n")[:-1]


@kernel
def _home(key: np.uint64, mask: np.uint64) -> np.uint64:
    return ((key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask


@kernel
def _number_runs(
    data: np.ndarray,
    position: int,
    table: np.ndarray,
    slots: np.ndarray,
    letters: np.ndarray,
    starts: np.ndarray,
    count: int,
    numbers: np.ndarray,
    written: int,
) -> tuple[int, int, int]:
    """Number runs until the data ends or the slots are half full."""
    one = np.uint64(1)
    mask = np.uint64(len(slots) - 1)
    at, end = np.uint64(position), np.uint64(len(data))
    line_is_blank = False
    while at < end and count < len(starts) - 1:
        byte = table[data[at]]
        if byte <= _OTHER:
            if data[at] == _LINE_END:
                if line_is_blank:
                    numbers[written] = BREAK
                    written += 1
                line_is_blank = True
            elif byte == _OTHER:
                line_is_blank = False
            at += one
            continue
        line_is_blank = False
        first, key = at, np.uint64(0)
        while byte > _OTHER:
            key = key * np.uint64(257) + np.uint64(byte)
            at += one
            byte = table[data[at]] if at < end else np.uint8(_SPACE)
        length = np.int64(at - first)
        if length > 7:  # a shorter run is its own key; a longer one must be compared
            key |= np.uint64(1 << 63)
        slot = _home(key, mask)
        while slots[slot, 0]:
            if slots[slot, 0] == key:
                if length <= 7:
                    break
                stored = np.uint64(starts[slots[slot, 1]])
                same = np.int64(starts[slots[slot, 1] + one] - starts[slots[slot, 1]]) == length + 1
                for offset in range(length if same else 0):
                    step = np.uint64(offset)
                    same &= letters[stored + step] == table[data[first + step]]
                if same:
                    break
            slot = (slot + one) & mask
        else:
            for offset in range(length):
                letters[starts[count] + offset] = table[data[first + np.uint64(offset)]]
            letters[starts[count] + length] = _LINE_END
            starts[count + 1] = starts[count] + length + 1
            slots[slot, 0], slots[slot, 1] = key, count
            count += 1
        numbers[np.uint64(written)] = slots[slot, 1]
        written += 1
    return np.int64(at), written, count


@kernel
def _rehash(slots: np.ndarray, larger: np.ndarray) -> None:
    mask = np.uint64(len(larger) - 1)
    for old in range(len(slots)):
        if slots[old, 0]:
            slot = _home(slots[old, 0], mask)
            while larger[slot, 0]:
                slot = (slot + np.uint64(1)) & mask
            larger[slot, 0], larger[slot, 1] = slots[old, 0], slots[old, 1]


@kernel
def tally(runs: np.ndarray, counts: np.ndarray) -> None:
    """Add up how often each run occurs."""
    for run in runs:
        if run != BREAK:
            counts[np.uint32(run)] += 1


@kernel
def runs_to_tokens(
    runs: np.ndarray, offsets: np.ndarray, tokens: np.ndarray, opens: np.ndarray
) -> None:
    """Replace each run by its entries, of which it may have none or several, and mark documents.

    `opens` has one more place than `tokens`, which says whether a break follows the last token.
    """
    written = np.uint64(0)
    for run in runs:
        if run == BREAK:
            opens[written] = True
            continue
        entry, stop = offsets[np.uint32(run)], offsets[np.uint32(run + 1)]
        while entry < stop:
            tokens[written] = entry
            written += np.uint64(1)
            entry += 1
