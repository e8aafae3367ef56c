"""Finds QR codes, which can send pupils to a site that nobody has checked."""

from reelguard.plugins import Detection, DetectorSpec, Label, Sampling

# A pattern that looks like a code but can't be read may only be a pattern.
READABLE, UNREADABLE = 0.9, 0.5


class QrDetector:
    def __init__(self, settings, folder):
        # The API imports this module for its spec, so only a worker should load OpenCV.
        import cv2

        self._reader = cv2.QRCodeDetectorAruco()

    def detect(self, pictures, floor):
        return [list(self._codes_in(picture)) for picture in pictures]

    def _codes_in(self, picture):
        height, width = picture.shape[:2]
        # Codes on dark slides are light on dark.
        for variant in (picture, 255 - picture):
            found, texts, corners, _ = self._reader.detectAndDecodeMulti(variant)
            for text, points in zip(texts, corners, strict=True) if found else ():
                fractions = (points / (width, height)).clip(0, 1)
                corner, opposite = fractions.min(axis=0), fractions.max(axis=0)
                yield Detection(
                    label="qr_code",
                    score=READABLE if text else UNREADABLE,
                    box=(*corner, *(opposite - corner)),
                )


SPEC = DetectorSpec(
    name="qr",
    version="1",
    # Under a rule that sets no thresholds, a code goes to a person and is never flagged.
    labels={"qr_code": Label(review_at=0.5, flag_at=None)},
    build=QrDetector,
    # A code's squares are small, and nobody can scan one that is up for under two seconds.
    sampling=Sampling(size=1280, interval=2, exact=True),
    requires=("cv2",),
    install="pip install opencv-python-headless",
)
