"""Our own parsers of packets and slice headers, on real packets that have been damaged."""

import tracemalloc
from contextlib import suppress

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelguard_worker.media.packets.bitstream import RESTARTABLE_CODECS, Bitstream
from reelguard_worker.media.packets.references.anchors import HEADERS, ReferenceTracker
from reelguard_worker.media.packets.references.syntax import HEADER_BYTES, UnsupportedError
from tests.footage import film

# Each replaces so many bytes at a place. Headers come first, so most places are near the start.
EDITS = st.lists(
    st.tuples(
        st.integers(0, 40) | st.integers(0, 4000),
        st.sampled_from([0, 1, 2, 10**6]),
        st.binary(max_size=3) | st.sampled_from([b"\0\0\1", b"\0\0\3", bytes(100), b"\xff" * 4]),
    ),
    max_size=3,
)


def damaged(data, edits):
    for at, count, new in edits:
        data = data[:at] + new + data[at + count :]
    return data


@pytest.fixture(scope="module", params=["libx264.mp4", "libx264.ts", "libx265.mp4"])
def real(request, tmp_path_factory):
    """A codec's name, its extradata, and its first packets."""
    path = tmp_path_factory.mktemp("packets") / request.param
    with av.open(str(film(path, seconds=0.2, codec=path.stem))) as container:
        context = container.streams.video[0].codec_context
        packets = [bytes(packet) for packet in container.demux(video=0) if packet.size]
        return context.name, context.extradata, packets[:3]


@given(codec=st.sampled_from(RESTARTABLE_CODECS), data=st.binary(), keyframe=st.booleans())
def test_framing_of_any_bytes_claims_no_more_than_is_there(codec, data, keyframe):
    framing = Bitstream(codec).inspect(data, keyframe)
    assert max(framing.size, len(framing.headers)) <= len(data)
    assert framing.suspect or any(data)


@given(in_extradata=EDITS, in_packets=EDITS)
def test_framing_of_damaged_packets_gives_only_their_own_bytes(real, in_extradata, in_packets):
    codec, extradata, packets = real
    bitstream, extradata = Bitstream(codec), damaged(extradata, in_extradata)
    bitstream.configure(extradata)
    assert all(unit in extradata for unit in bitstream.parameters(extradata))
    for packet in (damaged(packet, in_packets) for packet in packets):
        framing = bitstream.inspect(packet, True)
        assert framing.size + len(framing.headers) <= len(packet)
        assert all(unit in packet and len(unit) <= HEADER_BYTES for unit in framing.units)


@settings(max_examples=200)
@given(which=st.integers(0, 5), edits=EDITS)
def test_damaged_header_is_read_or_found_unsupported(real, which, edits):
    codec, extradata, packets = real
    bitstream, headers, slices = Bitstream(codec), HEADERS[codec](), []
    bitstream.configure(extradata)
    units = [*bitstream.parameters(extradata)]
    units += [unit for packet in packets[:2] for unit in bitstream.inspect(packet, True).units]
    units[which % len(units)] = damaged(units[which % len(units)], edits)
    for unit in filter(None, units):
        with suppress(UnsupportedError):
            slices += filter(None, [headers.read(unit)])
    assert all(0 <= part.number < part.wrap for part in slices)
    assert edits or len(slices) >= 2


@pytest.mark.parametrize(("codec", "start"), [("h264", b"\x67"), ("hevc", b"\x42\1")])
def test_only_the_start_of_a_huge_parameter_set_is_parsed(codec, start):
    unit = start + b"\xff" * 10**7
    tracemalloc.start()
    try:
        ReferenceTracker(codec).configure([unit])
        assert tracemalloc.get_traced_memory()[1] < len(unit) + 10**5
    finally:
        tracemalloc.stop()


def test_packet_of_nothing_but_parameter_sets_keeps_them_all():
    framing = Bitstream("h264").inspect(b"\0\0\1\x68abcd" * 100_000, False)
    assert framing.headers == b"\x68abcd" * 100_000
