"""Splits bytes into runs and numbers them, so that slower rules run once for each distinct run."""

from typing import NamedTuple

import numpy as np

from dla_store.jit import kernel

BREAK = -1  # stands in the stream for a blank line
_LINE_END = 10
_SPACE, _OTHER, _NEWLINE = 0, 1, 2
_STEP = 1 << 14  # bytes split at a time, so that the work stays in the nearest cache
_FEWEST_SLOTS = 1 << 18
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_NEWLINES = np.uint64(int.from_bytes(bytes([_NEWLINE]) * 8))
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ZERO, _ONE, _TWO, _EIGHT, _HALF = (np.uint64(n) for n in (0, 1, 2, 8, 32))
_IN_A_SLOT = np.uint64(12)  # bytes of a run


def byte_table(in_a_run: bytes) -> np.ndarray:
    """Maps a run's bytes to themselves in lower case, and any other to its class."""
    table = np.full(256, _OTHER, np.uint8)
    table[list(b" \t\r\f\v")], table[_LINE_END] = _SPACE, _NEWLINE
    table[list(in_a_run)] = list(in_a_run.lower())
    return table


def _eights(letters: np.ndarray) -> np.ndarray:
    """The eight bytes from each place on, as one number."""
    return np.ndarray((len(letters) - 7,), "<u8", letters, strides=(1,))


class _Table(NamedTuple):
    slots: np.ndarray  # each holds a run's first bytes, and then its number
    letters: np.ndarray
    eights: np.ndarray  # of the letters
    starts: np.ndarray  # by number: where its letters are


def _table(n_slots: int, letters: np.ndarray, starts: np.ndarray) -> _Table:
    starts = np.concatenate([starts, np.zeros(n_slots // 2 + 1 - len(starts), np.int64)])
    return _Table(np.zeros((n_slots, 2), np.uint64), letters, _eights(letters), starts)


class Numbering:
    """Gives each distinct run the next free number."""

    def __init__(self, expected: int = 0) -> None:
        n_slots = max(_FEWEST_SLOTS, 2 << (expected + _STEP).bit_length())
        self._table = _table(n_slots, np.zeros(1 << 21, np.uint8), np.zeros(1, np.int64))
        self.count = 0
        self.longest = 0  # the length of the longest run, in bytes

    def number(self, text: bytes | np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The number of each run in the text, with BREAK for each blank line."""
        data = np.frombuffer(text, np.uint8)
        data.flags.writeable = False
        folded, numbers = np.empty(len(data) + 24, np.uint8), np.empty(len(data) + 1, np.int32)
        if (needed := len(self.spelled()) + len(folded)) > len(self._table.letters):
            letters = np.concatenate([self._table.letters, np.zeros(needed, np.uint8)])
            self._table = self._table._replace(letters=letters, eights=_eights(letters))
        position, written, known = 0, 0, self.count
        while position < len(data):
            if self.count + _STEP >= len(self._table.starts):
                self._grow()
            position, written, self.count = _number_runs(
                data, position, classes, folded, _eights(folded), numbers, written,
                self._table, self.count,
            )  # fmt: skip
        if self.count > known:
            starts = self._table.starts[known : self.count + 1]
            self.longest = max(self.longest, int((starts[1:] - starts[:-1]).max()) - 1)
        numbers.resize(written, refcheck=False)
        return numbers

    def _grow(self) -> None:
        slots, letters, _, starts = self._table
        self._table = _table(2 * len(slots), letters, starts)
        _rehash(self._table, self.count)

    def spelled(self) -> np.ndarray:
        """The distinct runs by number, a line each."""
        return self._table.letters[: self._table.starts[self.count]]


@kernel
def _piece(eights: np.ndarray, start: np.uint64, offset: np.uint64, length: np.uint64) -> np.uint64:
    """Up to eight bytes of a run."""
    return np.uint64(eights[start + offset] & _MASKS[min(length - offset, _EIGHT)])


@kernel
def _head(eights: np.ndarray, start: np.uint64, length: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The bytes of a run that its slot holds. The low half of the second is left for its number."""
    rest = _piece(eights, start, _EIGHT, max(length, _EIGHT))
    return _piece(eights, start, _ZERO, length), rest << _HALF


@kernel
def _mix(first: np.uint64, second: np.uint64) -> np.uint64:
    mixed = first * _GOLDEN
    mixed = (mixed ^ (mixed >> _HALF) ^ second ^ (second >> _HALF)) * _GOLDEN
    return mixed ^ (mixed >> _HALF)


@kernel
def _hash(eights: np.ndarray, start: np.uint64, length: np.uint64) -> np.uint64:
    mixed, offset = _mix(*_head(eights, start, length)), _IN_A_SLOT
    while offset < length:
        mixed = _mix(mixed, _piece(eights, start, offset, length))
        offset += _EIGHT
    return mixed


@kernel
def _split(
    data: np.ndarray, at: np.uint64, classes: np.ndarray, folded: np.ndarray, edges: np.ndarray
) -> np.uint64:
    """From a gap on, note where runs start and stop, without a branch. Return how many edges."""
    count, was_inside, stop = _ZERO, False, np.uint64(min(len(data), at + _STEP))
    # Past the step, go on to the end of a run, so that no run and no blank line is cut.
    while stop < len(data) and not classes[data[stop - _ONE]] > _NEWLINE >= classes[data[stop]]:
        stop += _ONE
    for place in range(at, stop):
        byte = folded[place] = classes[data[place]]
        edges[count] = place
        count += np.uint64((byte > _NEWLINE) != was_inside)
        was_inside = byte > _NEWLINE
    edges[count] = edges[count + _ONE] = stop
    return count


@kernel
def _number_runs(
    data: np.ndarray,
    position: int,
    classes: np.ndarray,
    folded: np.ndarray,
    eights: np.ndarray,
    numbers: np.ndarray,
    written: int,
    table: _Table,
    count: int,
) -> tuple[int, int, int]:
    """Number runs until the data ends or the slots are nearly half full."""
    slots, mask = table.slots, np.uint64(len(table.slots) - 1)
    edges, doubts = np.empty(_STEP + 4, np.uint64), np.empty((_STEP, 3), np.uint64)
    at, out = np.uint64(position), np.uint64(written)
    while at < len(data) and count + _STEP < len(table.starts):
        n_edges, n_doubts = _split(data, at, classes, folded, edges), _ZERO
        # Most runs lie in their first slot. With no branch on that, the reads of memory overlap.
        for edge in range(_ZERO, n_edges + _ONE, _TWO):
            start, length = edges[edge], edges[edge + _ONE] - edges[edge]
            newlines = _piece(eights, at, _ZERO, start - at) & _NEWLINES
            if (newlines & (newlines - _ONE) != _ZERO) | (start - at > _EIGHT):
                line_is_blank = False
                for place in range(at, start):
                    numbers[out], byte = BREAK, folded[place]
                    out += np.uint64(line_is_blank & (byte == _NEWLINE))
                    line_is_blank = (byte == _NEWLINE) | (line_is_blank & (byte == _SPACE))
            at = start + length
            if not length:
                break
            first, second = _head(eights, start, length)
            slot = _mix(first, second) & mask
            numbers[out] = slots[slot, 1]
            differs = (slots[slot, 0] ^ first) | (slots[slot, 1] ^ second) >> _HALF
            doubts[n_doubts, 0], doubts[n_doubts, 1], doubts[n_doubts, 2] = start, length, out
            n_doubts += np.uint64((differs != _ZERO) | (length >= _IN_A_SLOT))
            out += _ONE
        count = _settle(doubts[:n_doubts], folded, eights, table, count, numbers)
    return np.int64(at), np.int64(out), count


@kernel
def _settle(
    doubts: np.ndarray,
    folded: np.ndarray,
    eights: np.ndarray,
    table: _Table,
    count: int,
    numbers: np.ndarray,
) -> int:
    """Search the table for each run in doubt, and add those that are new. Return the new count."""
    (slots, letters, theirs, starts), mask = table, np.uint64(len(table.slots) - 1)
    for doubt in range(len(doubts)):
        start, length = doubts[doubt, 0], doubts[doubt, 1]
        (first, second), slot = _head(eights, start, length), _hash(eights, start, length) & mask
        while slots[slot, 0]:
            number = slots[slot, 1] ^ second
            if slots[slot, 0] == first and not number >> _HALF:
                if length < _IN_A_SLOT:
                    break
                own, offset = np.uint64(starts[number]), _IN_A_SLOT
                is_same = np.uint64(starts[number + _ONE]) == own + length + _ONE
                while is_same and offset < length:
                    ours = _piece(eights, start, offset, length)
                    is_same, offset = ours == _piece(theirs, own, offset, length), offset + _EIGHT
                if is_same:
                    break
            slot = (slot + _ONE) & mask
        else:
            number, own = np.uint64(count), np.uint64(starts[count])
            for offset in range(length):
                letters[own + offset] = folded[start + offset]
            letters[own + length], starts[count + 1] = _LINE_END, own + length + _ONE
            slots[slot, 0], slots[slot, 1] = first, second | number
            count += 1
        numbers[doubts[doubt, 2]] = number
    return count


@kernel
def _rehash(table: _Table, count: int) -> None:
    (slots, _, eights, starts), mask = table, np.uint64(len(table.slots) - 1)
    for number in range(count):
        start = np.uint64(starts[number])
        length = np.uint64(starts[number + 1]) - start - _ONE
        (first, second), slot = _head(eights, start, length), _hash(eights, start, length) & mask
        while slots[slot, 0]:
            slot = (slot + _ONE) & mask
        slots[slot, 0], slots[slot, 1] = first, second | np.uint64(number)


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
    written = _ZERO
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
