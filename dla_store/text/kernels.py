"""Splits bytes into runs and numbers them, so that slower rules run once for each distinct run."""

import numpy as np

from dla_store.jit import kernel

BREAK = -1  # stands in the stream for a blank line
_LINE_END = 10
_SPACE, _OTHER, _NEWLINE = 0, 1, 2
_STEP = 1 << 14  # bytes split at a time, so that the work stays in the nearest cache
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF, _EIGHT, _ONE = np.uint64(32), np.uint64(8), np.uint64(1)


def byte_table(in_a_run: bytes) -> np.ndarray:
    """Maps a run's bytes to themselves in lower case, and any other to its class."""
    table = np.full(256, _OTHER, np.uint8)
    table[list(b" \t\r\f\v")], table[_LINE_END] = _SPACE, _NEWLINE
    table[list(in_a_run)] = list(in_a_run.lower())
    return table


def _eights(letters: np.ndarray) -> np.ndarray:
    """The eight bytes from each place on, as one number."""
    return np.ndarray((len(letters) - 7,), "<u8", letters, strides=(1,))


class Numbering:
    """Gives each distinct run the next free number."""

    def __init__(self) -> None:
        # A slot holds a run's first eight bytes, and then its length and number.
        self._slots = np.zeros((1 << 17, 2), np.uint64)
        self._letters = np.zeros(1 << 20, np.uint8)
        self._starts = np.zeros(len(self._slots) // 2 + 1, np.int64)
        self.count = 0
        self.longest = 0  # the length of the longest run, in bytes

    def number(self, text: bytes | np.ndarray, table: np.ndarray) -> np.ndarray:
        """The number of each run in the text, with BREAK for each blank line."""
        data = np.frombuffer(text, np.uint8)
        data.flags.writeable = False
        folded, numbers = np.zeros(len(data) + 16, np.uint8), np.empty(len(data) + 1, np.int32)
        if (needed := self._starts[self.count] + len(folded)) > len(self._letters):
            self._letters = np.concatenate([self._letters, np.zeros(needed, np.uint8)])
        position, written, known = 0, 0, self.count
        while position < len(data):
            if self.count + _STEP >= len(self._starts):
                self._grow()
            position, written, self.count = _number_runs(
                data, position, table, folded, _eights(folded), numbers, written,
                self._slots, self._letters, _eights(self._letters), self._starts, self.count,
            )  # fmt: skip
        new_lengths = np.diff(self._starts[known : self.count + 1]) - 1
        self.longest = int(new_lengths.max(initial=self.longest))
        return numbers[:written].copy()

    def _grow(self) -> None:
        full, self._slots = self._slots, np.zeros((2 * len(self._slots), 2), np.uint64)
        _rehash(full, _eights(self._letters), self._starts, self._slots)
        self._starts = np.resize(self._starts, len(self._slots) // 2 + 1)

    def spelled(self) -> np.ndarray:
        """The distinct runs by number, a line each."""
        return self._letters[: self._starts[self.count]]

    def runs(self) -> list[str]:
        return self.spelled().tobytes().decode().split("\n")[:-1]


@kernel
def _piece(eights: np.ndarray, start: np.uint64, offset: np.uint64, length: np.uint64) -> np.uint64:
    """Up to eight bytes of a run."""
    return np.uint64(eights[start + offset] & _MASKS[min(length - offset, _EIGHT)])


@kernel
def _hash(eights: np.ndarray, start: np.uint64, length: np.uint64) -> np.uint64:
    mixed, offset = _piece(eights, start, np.uint64(0), length) * _GOLDEN, _EIGHT
    while offset < length:
        mixed = (mixed ^ (mixed >> _HALF) ^ _piece(eights, start, offset, length)) * _GOLDEN
        offset += _EIGHT
    return ((mixed ^ (mixed >> _HALF)) * _GOLDEN) >> _HALF


@kernel
def _split(
    data: np.ndarray, at: np.uint64, table: np.ndarray, folded: np.ndarray, edges: np.ndarray
) -> np.uint64:
    """From a gap on, note where runs start and stop, without a branch. Return how many edges."""
    count, was_inside, stop = np.uint64(0), False, np.uint64(min(len(data), at + _STEP))
    # Past the step, go on to the end of a run, so that no run and no blank line is cut.
    while stop < len(data) and not table[data[stop - _ONE]] > _NEWLINE >= table[data[stop]]:
        stop += _ONE
    for place in range(at, stop):
        byte = folded[place] = table[data[place]]
        edges[count] = place
        count += np.uint64((byte > _NEWLINE) != was_inside)
        was_inside = byte > _NEWLINE
    edges[count] = edges[count + _ONE] = stop
    return count


@kernel
def _number_runs(
    data: np.ndarray,
    position: int,
    table: np.ndarray,
    folded: np.ndarray,
    eights: np.ndarray,
    numbers: np.ndarray,
    written: int,
    slots: np.ndarray,
    letters: np.ndarray,
    letter_eights: np.ndarray,
    starts: np.ndarray,
    count: int,
) -> tuple[int, int, int]:
    """Number runs until the data ends or the slots are nearly half full."""
    mask, edges = np.uint64(len(slots) - 1), np.empty(_STEP + 4, np.uint64)
    at, out = np.uint64(position), np.uint64(written)
    while at < len(data) and count + _STEP < len(starts):
        n_edges = _split(data, at, table, folded, edges)
        for edge in range(np.uint64(0), n_edges + _ONE, np.uint64(2)):
            start, length = edges[edge], edges[edge + _ONE] - edges[edge]
            if start - at > _ONE:
                line_is_blank = False
                for byte in folded[at:start]:
                    numbers[out] = BREAK
                    out += np.uint64(line_is_blank & (byte == _NEWLINE))
                    line_is_blank = (byte == _NEWLINE) | (line_is_blank & (byte == _SPACE))
            at = start + length
            if not length:
                break
            first, slot = _piece(eights, start, np.uint64(0), length), _hash(eights, start, length)
            while slots[slot & mask, 0]:
                number = slots[slot & mask, 1] - (length << _HALF)
                if slots[slot & mask, 0] == first and not number >> _HALF:
                    offset = _EIGHT
                    while offset < length and _piece(eights, start, offset, length) == _piece(
                        letter_eights, np.uint64(starts[number]), offset, length
                    ):
                        offset += _EIGHT
                    if offset >= length:
                        break
                slot += _ONE
            else:
                number, end = np.uint64(count), np.uint64(starts[count]) + length
                for offset in range(length):
                    letters[end - length + offset] = folded[start + offset]
                letters[end], starts[count + 1] = _LINE_END, end + _ONE
                slots[slot & mask, 0], slots[slot & mask, 1] = first, length << _HALF | number
                count += 1
            numbers[out] = number
            out += _ONE
    return np.int64(at), np.int64(out), count


@kernel
def _rehash(slots: np.ndarray, eights: np.ndarray, starts: np.ndarray, larger: np.ndarray) -> None:
    mask = np.uint64(len(larger) - 1)
    for old in range(len(slots)):
        if slots[old, 0]:
            slot = _hash(
                eights, np.uint64(starts[np.uint32(slots[old, 1])]), slots[old, 1] >> _HALF
            )
            while larger[slot & mask, 0]:
                slot += _ONE
            larger[slot & mask, 0], larger[slot & mask, 1] = slots[old, 0], slots[old, 1]


@kernel
def tally(runs: np.ndarray, counts: np.ndarray) -> None:
    """Add up how often each run occurs."""
    for run in runs:
        if run != BREAK:
            counts[np.uint32(run)] += 1


@kernel
def runs_to_tokens(
    runs: np.ndarray,
    offsets: np.ndarray,
    entries: np.ndarray,
    tokens: np.ndarray,
    opens: np.ndarray,
) -> None:
    """Replace each run by its entries, of which it may have none or several, and mark documents."""
    written = np.uint64(0)
    for run in runs:
        if run == BREAK:
            if written < len(opens):
                opens[written] = True
            continue
        entry, stop = offsets[np.uint32(run)], offsets[np.uint32(run + 1)]
        while entry < stop:
            tokens[written] = entries[np.uint32(entry)]
            written += _ONE
            entry += 1
