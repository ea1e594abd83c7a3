import threading
from pathlib import Path

import numpy as np
import pytest
import vapoursynth as vs

import vkupscale
import vkupscale.vapoursynth
from vkupscale.vapoursynth import upscale

core = vs.core
FRAMES = 6


def moving(photo, kind=vs.RGB24, **conversion):
    def draw(n, f):
        frame = f.copy()
        for plane in range(3):
            np.asarray(frame[plane])[...] = np.roll(photo[..., plane], 3 * n, 1)
        frame.props.update(Number=n, Words="a title", Levels=[1.5, 2.5], _SARNum=64, _SARDen=45)
        return frame

    blank = core.std.BlankClip(width=32, height=24, length=FRAMES, format=vs.RGB24)
    if core.get_video_format(kind).color_family != vs.RGB:
        conversion.setdefault("matrix_s", "170m")
    return blank.std.ModifyFrame(blank, draw).resize.Bicubic(format=kind, **conversion)


def planes(frame):
    return [np.array(frame[plane]) for plane in range(frame.format.num_planes)]


def samples(clip):
    return np.concatenate([plane.ravel() for frame in clip.frames() for plane in planes(frame)])


def write_y4m(clip, tags):
    head = f"YUV4MPEG2 W{clip.width} H{clip.height} F24:1 Ip {tags}\n".encode()
    frames = np.split(samples(clip), clip.num_frames)
    Path("in.y4m").write_bytes(head + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))


def read_y4m(name, dtype):
    body = np.frombuffer(Path(name).read_bytes().split(b"\n", 1)[1], np.uint8)
    return body.reshape(FRAMES, -1)[:, len("FRAME\n") :].ravel().view(dtype)


@pytest.mark.parametrize(
    "kind, tags, conversion",
    [
        (vs.YUV420P8, "C420mpeg2", {}),
        (vs.YUV420P8, "C420jpeg XCOLORRANGE=FULL", {"chromaloc_s": "center", "range_s": "full"}),
        (vs.YUV422P10, "C422p10", {}),
        (vs.YUV444P10, "C444p10", {}),
        (vs.GRAY8, "Cmono XCOLORRANGE=FULL", {"range_s": "full"}),
    ],
)
@pytest.mark.parametrize("model, scale", [("fast", 3), ("restore", 2), ("video", 2.5)])
def test_a_graph_gives_the_pixels_of_the_y4m_path(command, photo, kind, tags, conversion, model, scale):
    clip = moving(photo, kind, **conversion)
    write_y4m(clip, tags)
    command(f"in.y4m -o out.y4m -n {model} -s {scale} -g cpu")
    made = samples(upscale(clip, model, scale, "cpu"))
    np.testing.assert_array_equal(made, read_y4m("out.y4m", made.dtype))


def test_a_graph_on_a_vulkan_device_writes_the_same_y4m(command, photo, gpu):
    clip = moving(photo, vs.YUV420P8)
    write_y4m(clip, "C420mpeg2")
    command(f"in.y4m -o expected.y4m -s 2 -g {gpu} --variant packed")
    with open("out.y4m", "wb") as file:
        upscale(clip, "fast", 2, gpu, "packed").output(file, y4m=True)
    np.testing.assert_array_equal(read_y4m("out.y4m", np.uint8), read_y4m("expected.y4m", np.uint8))


@pytest.mark.parametrize("family", [vs.GRAY, vs.RGB, vs.YUV])
@pytest.mark.parametrize("bits", [8, 9, 10, 12, 14, -16, -32])
def test_every_depth_gives_the_same_picture(photo, family, bits):
    def kind(bits):
        return core.query_video_format(family, vs.INTEGER if bits > 0 else vs.FLOAT, abs(bits)).id

    # Away from black and white, which limited range can overshoot and floats cannot.
    clip = moving(photo // 3 + 80, kind(bits), range_s="full")
    made = upscale(clip, "restore", 2, "cpu")
    assert (made.format.id, made.width, made.height) == (clip.format.id, 64, 48)
    expected = upscale(clip.resize.Point(format=kind(16), range_s="full"), "restore", 2, "cpu")
    errors = samples(made.resize.Point(format=kind(16), range_s="full")).astype(int) - samples(expected)
    assert np.abs(errors).max() <= 257


def test_limited_range_of_twelve_bits_is_that_of_sixteen(photo):
    clip = moving(photo, vs.YUV420P12)
    expected = upscale(clip.resize.Point(format=vs.YUV420P16), "restore", 2, "cpu")
    assert np.abs(samples(upscale(clip, "restore", 2, "cpu")) - samples(expected) / 16).max() <= 1


def test_frames_keep_their_properties_in_any_order(photo):
    clip = moving(photo)
    made, by_array = upscale(clip, scale=2, device="cpu"), vkupscale.Upscaler("video", 2, "cpu")
    assert (made.num_frames, made.fps) == (clip.num_frames, clip.fps)
    for number, future in [(number, made.get_frame_async(number)) for number in (5, 0, 3, 1, 5, 4, 2)]:
        frame, source = future.result(), clip.get_frame(number)
        assert dict(frame.props) == dict(source.props) and frame.props["Number"] == number
        np.testing.assert_array_equal(np.dstack(planes(frame)), by_array(np.dstack(planes(source))))


def test_frames_are_made_in_parallel(photo, monkeypatch):
    core.num_threads, together, fill = 4, threading.Barrier(3), vkupscale.vapoursynth._fill
    monkeypatch.setattr(vkupscale.vapoursynth, "_fill", lambda *frames: (together.wait(60), fill(*frames)))
    made = upscale(moving(photo), device="cpu")
    assert [future.result().width for future in [made.get_frame_async(n) for n in range(3)]] == [96] * 3


def test_sides_suit_the_subsampling_and_what_cannot_be_done_is_refused(photo):
    clip = moving(photo, vs.YUV420P8)
    frame = upscale(clip, scale=1.53, device="cpu").get_frame(0)
    assert (frame.width, frame.height) == (50, 38)
    with pytest.raises(vs.Error, match="interlaced"):
        upscale(clip.std.SetFieldBased(2), device="cpu").get_frame(0)
    with pytest.raises(ValueError, match="one size"):
        upscale(core.std.Splice([clip, clip.std.Crop(2)], mismatch=True))


def test_auto_is_the_model_that_a_video_file_gets(photo):
    clip = moving(photo, vs.YUV420P8)
    for name, own in [("ours", upscale(clip, device="cpu")), ("named", upscale(clip, "video", device="cpu"))]:
        with open(f"{name}.y4m", "wb") as file:
            own.output(file, y4m=True)
    assert Path("ours.y4m").read_bytes() == Path("named.y4m").read_bytes()


@pytest.mark.parametrize("rate", ["2x", 60])
def test_interpolated_frames_are_the_command_lines(command, photo, rate):
    clip = moving(photo, vs.YUV420P8)
    write_y4m(clip, "C420mpeg2")
    command(f"in.y4m -o out.y4m -n fast -s 2 --interpolate {rate} --denoise 0.5 -g cpu")
    made = upscale(clip, "fast", 2, "cpu", interpolate=rate, denoise=0.5)
    assert made.fps == (48 if rate == "2x" else 60)
    expected = Path("out.y4m").read_bytes().split(b"FRAME\n")[1:]
    assert made.num_frames == len(expected)
    np.testing.assert_array_equal(samples(made), np.frombuffer(b"".join(expected), np.uint8))


def test_grain_is_new_in_each_frame_and_the_same_again():
    clip = upscale(
        core.std.BlankClip(width=32, height=24, format=vs.GRAY8, color=128), "fast", device="cpu", grain=6
    )
    first, second, again = (planes(clip.get_frame(number))[0].astype(int) for number in (0, 1, 0))
    assert (first == again).all() and 5 < first.std() < 7 and np.std(first - second) > 6
