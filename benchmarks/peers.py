"""The two usual ways to run NudeNet on a video, at one frame a second."""

import os
import subprocess

import cv2
import numpy as np


def nudenet():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from nudenet import NudeDetector

    return NudeDetector()


def opencv_loop(detector, path):
    capture, results = cv2.VideoCapture(str(path)), []
    rate = capture.get(cv2.CAP_PROP_FPS)
    step, index = max(1, round(rate)), 0
    while capture.grab():
        if index % step == 0:
            results.append((index / rate, detector.detect(capture.retrieve()[1])))
        index += 1
    return results


def ffmpeg_pipe(detector, path):
    # PPM frames carry their own size, which saves this peer a probe.
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(path), "-an"]
    command += ["-vf", "fps=1,scale=320:-2", "-pix_fmt", "rgb24", "-f", "image2pipe", "-c:v", "ppm"]
    with subprocess.Popen([*command, "-"], stdout=subprocess.PIPE) as ffmpeg:
        pipe = ffmpeg.stdout
        while pipe.readline():
            width, height = map(int, pipe.readline().split())
            pipe.readline()
            pixels = np.frombuffer(pipe.read(width * height * 3), np.uint8)
            detector.detect(pixels.reshape(height, width, 3))
