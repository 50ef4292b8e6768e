"""Videos whose frames show their own numbers, saved in the ways that recorders save them."""

from fractions import Fraction

import av
import numpy as np


def numbered(count, width=96, height=64):
    """Frames that show their number in binary, as eight white or black columns."""
    bits = (np.arange(count)[:, None] >> (np.arange(width) * 8 // width)) & 1
    return np.broadcast_to(bits[:, None, :, None] * 255, (count, height, width, 3)).astype(np.uint8)


def number_on(image):
    columns = ((np.arange(8) + 0.5) * image.shape[1] / 8).astype(int)
    return int((image[image.shape[0] // 2, columns, 1] > 127) @ (1 << np.arange(8)))


def encode(path, images, stamps, prepare=lambda container, stream: None, **options):
    """Write H.264 with timestamps in milliseconds."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate=10)
        stream.height, stream.width = images[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        prepare(container, stream)
        for image, stamp in zip(images, stamps, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux(source, path, **options):
    """Copy the packets, as `ffmpeg -c copy` does."""
    with av.open(str(source)) as old, av.open(str(path), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return path


def plain_decode(path):
    """The number that each frame shows, and its time on the file's own clock."""
    with av.open(str(path)) as container:
        frames = container.decode(video=0)
        return [(number_on(f.to_ndarray(format="rgb24")), f.time) for f in frames]


def write_fields(path, images):
    """H.264 with a packet for each field, as camcorders write it, at 25 frames a second.

    No encoder in FFmpeg codes fields, so this spells the stream out, with uncompressed macroblocks.
    """
    height, width = images[0].shape[:2]
    # Main profile. Four bits of frame number, shown as stored, and frame_mbs_only_flag is 0.
    sps = f"{77:08b}{0:08b}{30:08b}" + _golomb(0, 0, 2, 2) + "0"
    sps += _golomb(width // 16 - 1, height // 32 - 1) + "00100"
    pps = _golomb(0, 0) + "00" + _golomb(0, 0, 0) + "000" + _golomb(0, 0, 0) + "000"
    with av.open(str(path), "w", "mpegts") as container:
        stream = container.add_mux_stream("h264", rate=25, width=width, height=height)
        for field in range(2 * len(images)):
            number, bottom = divmod(field, 2)
            key = field % 24 == 0
            bits = _golomb(0, 7, 0) + f"{number % 12:04b}1{bottom}"
            bits += (_golomb(number // 12) + "00" if key else "0") + _golomb(0)
            luma = images[number][bottom::2, :, 0].clip(16, 235)
            for block in luma.reshape(-1, 16, width // 16, 16).swapaxes(1, 2).reshape(-1, 256):
                bits += _golomb(25)
                samples = [*block.tolist(), *[128] * 128]
                bits += "0" * (-len(bits) % 8) + "".join(f"{value:08b}" for value in samples)
            headers = _unit(0x67, sps) + _unit(0x68, pps) if key else b""
            packet = av.Packet(headers + _unit(0x65 if key else 0x61, bits))
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 50), key
            packet.pts = packet.dts = field
            container.mux(packet)
    return path


def _golomb(*values):
    return "".join(f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1) for value in values)


def _unit(kind, bits):
    bits += "1" + "0" * (-(len(bits) + 1) % 8)
    return bytes([0, 0, 0, 1, kind]) + int(bits, 2).to_bytes(len(bits) // 8)
