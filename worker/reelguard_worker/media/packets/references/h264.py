"""Follows ITU-T H.264, section 7.3, as far as a slice's references."""

from collections.abc import Iterator
from dataclasses import dataclass

from reelguard_worker.media.packets.references.bits import Bits, UnusualError
from reelguard_worker.media.packets.references.slices import Slice, counted_units

P_SLICE, I_SLICE = 0, 2
IDR, SEQUENCE, PICTURE = 5, 7, 8
_PLAIN_PROFILES = (66, 77, 88)


@dataclass(frozen=True)
class _Sequence:
    chroma: bool
    number_bits: int
    order_bits: int
    most_references: int


@dataclass(frozen=True)
class _Picture:
    sequence: int
    field_order: int
    references: int
    weighted: int


class H264Headers:
    def __init__(self) -> None:
        self._sequences: dict[int, _Sequence] = {}
        self._pictures: dict[int, _Picture] = {}

    @staticmethod
    def units_of(record: bytes) -> Iterator[bytes]:
        """The parameter sets in an avcC box."""
        at = 5
        for mask in (0x1F, 0xFF):
            count, at = int.from_bytes(record[at : at + 1]) & mask, at + 1
            for unit, at in counted_units(record, at, count):  # noqa: B007, B020
                yield unit

    def read(self, unit: bytes) -> Slice | None:
        kind, bits = unit[0] & 0x1F, Bits(unit[1:])
        if kind == SEQUENCE:
            self._read_sequence(bits)
        elif kind == PICTURE:
            self._read_picture(bits)
        elif 1 <= kind <= IDR:
            if kind not in (1, IDR) or not unit[0] & 0x60:
                raise UnusualError
            return self._read_slice(bits, kind == IDR)
        return None

    def _read_sequence(self, bits: Bits) -> None:
        profile, chroma = bits.take(24) >> 16, 1
        self._sequences.pop(name := bits.number(31), None)
        if profile not in _PLAIN_PROFILES:
            chroma = bits.number(2)
            bits.skip_numbers(2)
            bits.take()
            bits.expect(0)  # scaling matrices
        number_bits = bits.number(12) + 4
        bits.number(0)  # the type of picture order count
        order_bits, most_references = bits.number(12) + 4, bits.number()
        bits.take()
        bits.skip_numbers(2)
        bits.expect(1)  # no fields
        self._sequences[name] = _Sequence(chroma > 0, number_bits, order_bits, most_references)

    def _read_picture(self, bits: Bits) -> None:
        self._pictures.pop(name := bits.number(255), None)
        sequence, field_order = bits.number(), bits.take(2) & 1
        bits.number(0)  # slice groups
        references, _, weighted = bits.number(31) + 1, bits.number(), bits.take(3) >> 2
        bits.skip_numbers(3)
        bits.take(2)
        bits.expect(0)  # redundant pictures
        self._pictures[name] = _Picture(sequence, field_order, references, weighted)

    def _read_slice(self, bits: Bits, idr: bool) -> Slice:
        _, kind, picture = bits.number(), bits.number() % 5, self._pictures.get(bits.number())
        sequence = self._sequences.get(picture.sequence) if picture else None
        if picture is None or sequence is None or kind not in (P_SLICE, I_SLICE):
            raise UnusualError
        number, wrap = bits.take(sequence.number_bits), 1 << sequence.number_bits
        bits.skip_numbers(idr)
        bits.take(sequence.order_bits)
        bits.skip_numbers(picture.field_order)
        back: list[int] = []
        if kind == P_SLICE:
            count = bits.number(31) + 1 if bits.take() else picture.references
            back = _listed(bits, wrap) or [1]
            # Skipped frames still take their places in the buffer, and push older ones out.
            if len(back) < count or max(back) > sequence.most_references:
                raise UnusualError
            if picture.weighted:
                _skip_weights(bits, count, sequence.chroma)
        _require_short_term(bits, idr)
        return Slice(number, wrap, tuple(back))


def _listed(bits: Bits, wrap: int) -> list[int]:
    back: list[int] = []
    if bits.take():
        while (step := bits.number(3)) != 3:
            if step == 2:
                raise UnusualError
            change = (bits.number() + 1) * (-1 if step else 1)
            back.append((back[-1] + change if back else change) % wrap)
    return back


def _skip_weights(bits: Bits, count: int, chroma: bool) -> None:
    bits.skip_numbers(1 + chroma)
    for _ in range(count):
        bits.skip_numbers(2 * bits.take())
        bits.skip_numbers(4 * bits.take(chroma))


def _require_short_term(bits: Bits, idr: bool) -> None:
    """A frame kept for the long term would leave the list that `back` counts along."""
    marks = bits.take()
    if idr:
        bits.expect(0)
    elif marks:
        while bits.number(1):
            bits.number()
