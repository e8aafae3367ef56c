"""Follows ITU-T H.265, section 7.3, as far as a slice's references."""

from collections.abc import Iterator
from dataclasses import dataclass

from reelguard_worker.media.packets.references.bits import Bits, UnusualError
from reelguard_worker.media.packets.references.slices import Slice, counted_units

B_SLICE, I_SLICE = 0, 2
ENTRIES, IDR, SEQUENCE, PICTURE = range(16, 24), (19, 20), 33, 34

# How far back each usable picture is, nearest first. Later pictures come last, and are negative.
_Usable = tuple[int, ...]


@dataclass(frozen=True)
class _Sequence:
    address_bits: int
    order_bits: int
    sets: list[_Usable]
    flag_bits: int
    """For temporal motion and sample offsets, which lie before the count of references."""


@dataclass(frozen=True)
class _Picture:
    sequence: int
    dependent_slices: int
    output_flag: int
    extra_bits: int
    references: tuple[int, int]


class HevcHeaders:
    def __init__(self) -> None:
        self._sequences: dict[int, _Sequence] = {}
        self._pictures: dict[int, _Picture] = {}

    @staticmethod
    def units_of(record: bytes) -> Iterator[bytes]:
        """The parameter sets in an hvcC box."""
        at = 23
        for _ in range(int.from_bytes(record[22:23])):
            count, at = int.from_bytes(record[at + 1 : at + 3]), at + 3
            for unit, at in counted_units(record, at, count):  # noqa: B007, B020
                yield unit

    def read(self, unit: bytes) -> Slice | None:
        bits = Bits(unit)
        kind, layer, _ = bits.take(7), bits.take(6), bits.take(3)
        if kind == SEQUENCE and not layer:
            self._read_sequence(bits)
        elif kind == PICTURE and not layer:
            self._read_picture(bits)
        return self._read_slice(bits, kind) if kind < 32 and not layer else None

    def _read_sequence(self, bits: Bits) -> None:
        layers = bits.take(8) >> 1 & 7
        bits.take(96)  # profile and level
        present = [bits.take(2) for _ in range(8 * bool(layers))][:layers]
        bits.take(sum(88 * (flags >> 1) + 8 * (flags & 1) for flags in present))
        self._sequences.pop(name := bits.number(15), None)
        chroma, width, height = bits.number(2), bits.number(), bits.number()
        bits.skip_numbers(4 * bits.take() + 2)
        order_bits = bits.number(12) + 4
        bits.skip_numbers(3 * (1 + layers * bits.take()))
        block = 8 << bits.number(3) + bits.number(3)
        bits.skip_numbers(4)
        if bits.take():
            bits.expect(0)  # scaling lists
        offsets = bits.take(2) & 1
        bits.expect(0)  # PCM
        sets = [_read_set(bits, index) for index in range(bits.number(64))]
        bits.expect(0)  # long-term references
        blocks = -(-width // block) * -(-height // block)
        flag_bits = bits.take() + offsets * (2 if chroma else 1)
        self._sequences[name] = _Sequence((blocks - 1).bit_length(), order_bits, sets, flag_bits)

    def _read_picture(self, bits: Bits) -> None:
        self._pictures.pop(name := bits.number(63), None)
        sequence, dependent, output_flag = bits.number(), bits.take(), bits.take()
        extra_bits = bits.take(5) >> 2
        references = bits.number(14) + 1, bits.number(14) + 1
        bits.number()
        bits.skip_numbers((bits.take(3) & 1) + 2)  # quantiser offsets
        bits.take(4)
        bits.expect(0)  # tiles
        if bits.take(3) & 1 and not bits.take(2) & 1:
            bits.skip_numbers(2)  # deblocking offsets
        bits.expect(0)  # scaling lists
        bits.expect(0)  # reordered lists
        self._pictures[name] = _Picture(sequence, dependent, output_flag, extra_bits, references)

    def _read_slice(self, bits: Bits, unit_kind: int) -> Slice | None:
        first, _ = bits.take(), bits.take(unit_kind in ENTRIES)
        picture = self._pictures.get(bits.number())
        sequence = self._sequences.get(picture.sequence) if picture else None
        if picture is None or sequence is None:
            raise UnusualError
        if not first and bits.take(picture.dependent_slices):
            return None
        bits.take((0 if first else sequence.address_bits) + picture.extra_bits)
        kind, wrap = bits.number(2), 1 << sequence.order_bits
        bits.take(picture.output_flag)
        number = 0 if unit_kind in IDR else bits.take(sequence.order_bits)
        if kind == I_SLICE:
            return Slice(number, wrap, ())

        usable = _usable(bits, sequence.sets)
        bits.take(sequence.flag_bits)
        lists = 2 if kind == B_SLICE else 1
        counts = picture.references[:lists]
        if bits.take():
            counts = tuple(bits.number(14) + 1 for _ in range(lists))
        if unit_kind in IDR or min(usable, default=0) <= 0:
            raise UnusualError
        return Slice(number, wrap, usable[: max(counts)])


def _usable(bits: Bits, sets: list[_Usable]) -> _Usable:
    if not bits.take():
        return _read_set(bits, len(sets))
    index = bits.take((len(sets) - 1).bit_length())
    if index >= len(sets):
        raise UnusualError
    return sets[index]


def _read_set(bits: Bits, index: int) -> _Usable:
    if index:
        bits.expect(0)  # predicted from another set
    usable = []
    for count, direction in [(bits.number(16), 1), (bits.number(16), -1)]:
        back = 0
        for _ in range(count):
            back += (bits.number() + 1) * direction
            if bits.take():
                usable.append(back)
    return tuple(usable)
