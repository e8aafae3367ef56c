"""Parses H.264 headers (ITU-T H.264, section 7.3) as far as a slice's references."""

from dataclasses import dataclass

from reelguard_worker.media.packets.references.syntax import BitReader, Slice, UnsupportedError

P_SLICE, I_SLICE = 0, 2
NAL_IDR, NAL_SPS, NAL_PPS = 5, 7, 8
_PROFILES_WITHOUT_CHROMA_FORMAT = (66, 77, 88)


@dataclass(frozen=True)
class SPS:
    chroma: bool
    frame_num_bits: int
    poc_bits: int
    max_num_ref_frames: int


@dataclass(frozen=True)
class PPS:
    sps_id: int
    bottom_field_poc: int
    references: int
    weighted_pred: int


class H264Headers:
    def __init__(self) -> None:
        self._sps: dict[int, SPS] = {}
        self._pps: dict[int, PPS] = {}

    def read(self, unit: bytes) -> Slice | None:
        kind, bits = unit[0] & 0x1F, BitReader(unit[1:])
        if kind == NAL_SPS:
            self._read_sps(bits)
        elif kind == NAL_PPS:
            self._read_pps(bits)
        elif 1 <= kind <= NAL_IDR:
            if kind not in (1, NAL_IDR) or not unit[0] & 0x60:
                raise UnsupportedError
            return self._read_slice(bits, kind == NAL_IDR)
        return None

    def _read_sps(self, bits: BitReader) -> None:
        profile, chroma = bits.read(24) >> 16, 1
        self._sps.pop(set_id := bits.read_ue(31), None)
        if profile not in _PROFILES_WITHOUT_CHROMA_FORMAT:
            chroma = bits.read_ue(2)
            bits.skip_ue(2)
            bits.read()
            bits.expect(0)  # scaling matrices
        frame_num_bits = bits.read_ue(12) + 4
        bits.read_ue(0)  # the type of picture order count
        poc_bits, max_num_ref_frames = bits.read_ue(12) + 4, bits.read_ue()
        bits.read()
        bits.skip_ue(2)
        bits.expect(1)  # no fields
        self._sps[set_id] = SPS(chroma > 0, frame_num_bits, poc_bits, max_num_ref_frames)

    def _read_pps(self, bits: BitReader) -> None:
        self._pps.pop(set_id := bits.read_ue(255), None)
        sps, bottom_field_poc = bits.read_ue(), bits.read(2) & 1
        bits.read_ue(0)  # slice groups
        references, _, weighted_pred = bits.read_ue(31) + 1, bits.read_ue(), bits.read(3) >> 2
        bits.skip_ue(3)
        bits.read(2)
        bits.expect(0)  # redundant pictures
        self._pps[set_id] = PPS(sps, bottom_field_poc, references, weighted_pred)

    def _read_slice(self, bits: BitReader, idr: bool) -> Slice:
        _, kind, pps = bits.read_ue(), bits.read_ue() % 5, self._pps.get(bits.read_ue())
        sps = self._sps.get(pps.sps_id) if pps else None
        if pps is None or sps is None or kind not in (P_SLICE, I_SLICE):
            raise UnsupportedError
        number, wrap = bits.read(sps.frame_num_bits), 1 << sps.frame_num_bits
        bits.skip_ue(idr)
        bits.read(sps.poc_bits)
        bits.skip_ue(pps.bottom_field_poc)
        distances: list[int] = []
        if kind == P_SLICE:
            count = bits.read_ue(31) + 1 if bits.read() else pps.references
            distances = _read_list_modification(bits, wrap) or [1]
            # Skipped frames still take their places in the buffer, and push older ones out.
            if len(distances) < count or max(distances) > sps.max_num_ref_frames:
                raise UnsupportedError
            if pps.weighted_pred:
                _skip_pred_weight_table(bits, count, sps.chroma)
        _require_short_term(bits, idr)
        return Slice(number, wrap, tuple(distances))


def _read_list_modification(bits: BitReader, wrap: int) -> list[int]:
    distances: list[int] = []
    if bits.read():
        while (step := bits.read_ue(3)) != 3:
            if step == 2:
                raise UnsupportedError
            change = (bits.read_ue() + 1) * (-1 if step else 1)
            distances.append((distances[-1] + change if distances else change) % wrap)
    return distances


def _skip_pred_weight_table(bits: BitReader, count: int, chroma: bool) -> None:
    bits.skip_ue(1 + chroma)
    for _ in range(count):
        bits.skip_ue(2 * bits.read())
        bits.skip_ue(4 * bits.read(chroma))


def _require_short_term(bits: BitReader, idr: bool) -> None:
    """Refuse long-term references, which would change the list that `distances` is counted in."""
    marks = bits.read()
    if idr:
        bits.expect(0)
    elif marks:
        while bits.read_ue(1):
            bits.read_ue()
