"""A real clip, from start to end."""

import json
import subprocess


def ffprobe(path, *arguments):
    return json.loads(subprocess.check_output(["ffprobe", "-v", "error", "-of", "json", *arguments, path]))


def test_the_cockatoo_keeps_its_frames_and_its_sound(vkupscale, tmp_path, data):
    clip, result = data / "video" / "cockatoo.mp4", tmp_path / "out.mp4"
    # Two cores would take minutes over a network.
    vkupscale(clip, "-o", result, "-n", "nearest", "-s", 2, "--ffmpeg-option", "preset=ultrafast")

    def packets(path, kind):
        entries = [
            "-select_streams",
            kind,
            "-show_data_hash",
            "md5",
            "-show_entries",
            "packet=pts_time,data_hash",
        ]
        return ffprobe(path, *entries)["packets"]

    times = [sorted(packet["pts_time"] for packet in packets(path, "v")) for path in (clip, result)]
    assert len(times[1]) == 280 and times[1] == times[0]
    assert packets(result, "a") == packets(clip, "a")
    video = ffprobe(result, "-show_streams")["streams"][0]
    assert (video["width"], video["height"], video["pix_fmt"]) == (2560, 1440, "yuv444p")


def test_an_excerpt_of_an_old_x264_stream_has_the_frames_of_the_whole(vkupscale, tmp_path, data):
    clip = data / "video" / "cockatoo.mp4"
    vkupscale(clip, "-o", "out.y4m", "--start", 6, "--duration", 0.3, "-n", "nearest", "-s", 1)

    def frames(path, *options):
        return subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *options, "-f", "rawvideo", "-"])

    assert frames(tmp_path / "out.y4m") == frames(clip, "-ss", "6", "-t", "0.3")
