"""Parses HEVC headers (ITU-T H.265, section 7.3) as far as a slice's references."""

from dataclasses import dataclass

from reelguard_worker.media.packets.references.syntax import BitReader, Slice, UnsupportedError

B_SLICE, I_SLICE = 0, 2
NAL_IRAP, NAL_IDR, NAL_SPS, NAL_PPS = range(16, 24), (19, 20), 33, 34

# A reference picture set: the distance to each picture, nearest first, then later ones (negative).
RPS = tuple[int, ...]


@dataclass(frozen=True)
class SPS:
    address_bits: int
    poc_bits: int
    sets: list[RPS]
    flag_bits: int
    """The flags for temporal MVP and SAO, which precede a slice's count of references."""


@dataclass(frozen=True)
class PPS:
    sps_id: int
    dependent_slices: int
    output_flag: int
    extra_bits: int
    references: tuple[int, int]


class HevcHeaders:
    def __init__(self) -> None:
        self._sps: dict[int, SPS] = {}
        self._pps: dict[int, PPS] = {}

    def read(self, unit: bytes) -> Slice | None:
        bits = BitReader(unit)
        kind, layer, _ = bits.read(7), bits.read(6), bits.read(3)
        if kind == NAL_SPS and not layer:
            self._read_sps(bits)
        elif kind == NAL_PPS and not layer:
            self._read_pps(bits)
        return self._read_slice(bits, kind) if kind < 32 and not layer else None

    def _read_sps(self, bits: BitReader) -> None:
        layers = bits.read(8) >> 1 & 7
        bits.read(96)  # profile and level
        present = [bits.read(2) for _ in range(8 * bool(layers))][:layers]
        bits.read(sum(88 * (flags >> 1) + 8 * (flags & 1) for flags in present))
        self._sps.pop(set_id := bits.read_ue(15), None)
        chroma, width, height = bits.read_ue(2), bits.read_ue(), bits.read_ue()
        bits.skip_ue(4 * bits.read() + 2)
        poc_bits = bits.read_ue(12) + 4
        bits.skip_ue(3 * (1 + layers * bits.read()))
        block = 8 << bits.read_ue(3) + bits.read_ue(3)
        bits.skip_ue(4)
        if bits.read():
            bits.expect(0)  # scaling lists
        offsets = bits.read(2) & 1
        bits.expect(0)  # PCM
        sets = [_read_rps(bits, index) for index in range(bits.read_ue(64))]
        bits.expect(0)  # long-term references
        blocks = -(-width // block) * -(-height // block)
        flag_bits = bits.read() + offsets * (2 if chroma else 1)
        self._sps[set_id] = SPS((blocks - 1).bit_length(), poc_bits, sets, flag_bits)

    def _read_pps(self, bits: BitReader) -> None:
        self._pps.pop(set_id := bits.read_ue(63), None)
        sps, dependent, output_flag = bits.read_ue(), bits.read(), bits.read()
        extra_bits = bits.read(5) >> 2
        references = bits.read_ue(14) + 1, bits.read_ue(14) + 1
        bits.read_ue()
        bits.skip_ue((bits.read(3) & 1) + 2)  # quantiser offsets
        bits.read(4)
        bits.expect(0)  # tiles
        if bits.read(3) & 1 and not bits.read(2) & 1:
            bits.skip_ue(2)  # deblocking offsets
        bits.expect(0)  # scaling lists
        bits.expect(0)  # reordered lists
        self._pps[set_id] = PPS(sps, dependent, output_flag, extra_bits, references)

    def _read_slice(self, bits: BitReader, unit_kind: int) -> Slice | None:
        first, _ = bits.read(), bits.read(unit_kind in NAL_IRAP)
        pps = self._pps.get(bits.read_ue())
        sps = self._sps.get(pps.sps_id) if pps else None
        if pps is None or sps is None:
            raise UnsupportedError
        if not first and bits.read(pps.dependent_slices):
            return None
        bits.read((0 if first else sps.address_bits) + pps.extra_bits)
        kind, wrap = bits.read_ue(2), 1 << sps.poc_bits
        bits.read(pps.output_flag)
        number = 0 if unit_kind in NAL_IDR else bits.read(sps.poc_bits)
        if kind == I_SLICE:
            return Slice(number, wrap, ())

        rps = _slice_rps(bits, sps.sets)
        bits.read(sps.flag_bits)
        lists = 2 if kind == B_SLICE else 1
        counts = pps.references[:lists]
        if bits.read():
            counts = tuple(bits.read_ue(14) + 1 for _ in range(lists))
        if unit_kind in NAL_IDR or min(rps, default=0) <= 0:
            raise UnsupportedError
        return Slice(number, wrap, rps[: max(counts)])


def _slice_rps(bits: BitReader, sets: list[RPS]) -> RPS:
    if not bits.read():
        return _read_rps(bits, len(sets))
    index = bits.read((len(sets) - 1).bit_length())
    if index >= len(sets):
        raise UnsupportedError
    return sets[index]


def _read_rps(bits: BitReader, index: int) -> RPS:
    if index:
        bits.expect(0)  # predicted from another set
    rps = []
    for count, direction in [(bits.read_ue(16), 1), (bits.read_ue(16), -1)]:
        distance = 0
        for _ in range(count):
            distance += (bits.read_ue() + 1) * direction
            if bits.read():
                rps.append(distance)
    return tuple(rps)
