"""A colour profile changes nothing, in any format that can carry one."""

import av
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from tests.footage import scene
from tests.reading import read

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_picture_with_a_profile_is_turned_and_mirrored(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"p.{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(scene(face=True)).save(path, icc_profile=PROFILE, exif=exif)
    seen = read(path).frames[0].views[320]
    shown = ImageOps.exif_transpose(Image.open(path)).resize(seen.shape[1::-1])
    assert np.abs(seen.astype(int) - shown).mean() < 5


@pytest.mark.parametrize("suffix", ["mov", "avi"])
def test_video_whose_frames_have_profiles_is_examined(scan, tmp_path, suffix):
    Image.fromarray(scene(face=True)).save(tmp_path / "p.png", icc_profile=PROFILE)
    with av.open(str(tmp_path / f"v.{suffix}"), "w") as video:
        stream = video.add_stream("png", 1)
        stream.width, stream.height, stream.pix_fmt = 480, 272, "rgb24"
        for second in range(3):
            packet = av.Packet((tmp_path / "p.png").read_bytes())
            packet.stream, packet.time_base = stream, 1 / stream.average_rate
            packet.pts = packet.dts = second
            video.mux(packet)
    assert scan(tmp_path / f"v.{suffix}").verdict == "flagged"
