import re
from fractions import Fraction

import av
import numpy as np
import pytest

from unpaired import build_model, translate_files
from unpaired.data.formats import VIDEO_CONTAINERS
from unpaired.inference.shots import Shots

from .helpers import cli, narrow_model, scenery

RATE = Fraction(30000, 1001)


def pan(count=24, size=(48, 64)):
    """Frames that move four pixels at a time, toward a bright wall."""
    scene = ((scenery(size[0], size[1] + 4 * count)[0].permute(1, 2, 0).numpy() + 1) * 60).astype(
        np.uint8
    )
    scene[:, size[1] + 60 :] = 250
    return [scene[:, 4 * n : 4 * n + size[1]] for n in range(count)]


def film(path, frames, rotation=0, mirror=False, sound=False, times=None):
    with av.open(path, "w") as file:
        webm = path.suffix == ".webm"
        video = file.add_stream("libvpx-vp9" if webm else "libx264", RATE, options={"crf": "4"})
        codec = video.codec_context
        (codec.height, codec.width, _), codec.pix_fmt = frames[0].shape, "yuv444p"
        if rotation or mirror:
            video.set_display_rotation(rotation, hflip=mirror)
        if sound:
            audio = file.add_stream("libopus" if webm else "aac", 48000, layout="mono")
            tone = np.sin(np.arange(38400, dtype=np.float32) / 9)[None]
            samples = av.AudioFrame.from_ndarray(tone, format="fltp", layout="mono")
            samples.sample_rate, samples.pts = 48000, 0
            file.mux([*audio.encode(samples), *audio.encode()])
        for number, pixels in zip(times or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts, frame.time_base = number, 1 / RATE
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


def watch(path):
    """The upright frames, their times, the rate and the audio's packets."""
    with av.open(path) as file:
        rate, frames = file.streams.video[0].guessed_rate, list(file.decode(video=0))
    with av.open(path) as file:
        sound = [bytes(packet) for packet in file.demux() if packet.stream.type == "audio"]
    pixels = [np.rot90(x.to_ndarray(format="rgb24"), x.rotation // 90) for x in frames]
    return np.array(pixels, float), [x.time for x in frames], rate, sound


@pytest.mark.parametrize(
    ("name", "size", "options"),
    [
        ("a.mp4", (48, 64), {"rotation": 90, "sound": True}),
        ("手机 1.MOV", (47, 63), {"rotation": -90, "times": [*range(20), 22, 30, 31, 40]}),
        ("a.mkv", (48, 64), {"sound": True}),
        ("a.webm", (48, 64), {"sound": True}),
    ],
)
def test_a_video_keeps_its_times_rotation_sound_and_colours(name, size, options, tmp_path):
    source = film(tmp_path / name, pan(size=size), **options)
    outcome = translate_files(build_model("cyclegan", preset="quick"), source, tmp_path / "out")
    assert not outcome.failed
    (before, times, *rest), (after, new_times, *new_rest) = (
        watch(source),
        watch(tmp_path / "out" / name),
    )
    assert before.shape == after.shape and np.abs(before - after).mean() < 5
    assert new_times == pytest.approx(times, abs=2e-3) and new_rest == rest


def test_a_pan_flickers_less_than_frame_by_frame(tmp_path):
    model, source = narrow_model("resnet", blocks=1), film(tmp_path / "a.mp4", pan(size=(48, 128)))
    translate_files(model, source, tmp_path / "out", scale="native")
    apart = [model.translate(x.astype(np.uint8), scale="native") for x in watch(source)[0]]

    def flicker(frames):
        moved = np.array(frames, float)
        return np.abs((moved[1:, :, 32:60] - moved[:-1, :, 36:64]).mean((1, 2))).mean()

    assert flicker(watch(tmp_path / "out" / "a.mp4")[0]) < 0.7 * flicker(apart)


def test_statistics_start_afresh_at_a_cut_and_only_there():
    histories = []
    shots = Shots(lambda frame, history: histories.append(history) or frame)
    for frame in (*pan(), *(255 - x for x in pan())):
        assert np.array_equal(shots(np.ascontiguousarray(frame)), frame)
    assert [n for n in range(1, 48) if histories[n] is not histories[n - 1]] == [24]


def test_a_mirrored_video_with_unknown_audio_is_translated_as_a_player_shows_it(tmp_path, capsys):
    source = film(tmp_path / "a.mov", frames := pan(3), mirror=True, sound=True)
    source.write_bytes(source.read_bytes().replace(b"mp4a", b"zzzz").replace(b"esds", b"free"))
    translate_files(build_model("cyclegan", preset="quick"), source, tmp_path / "out")
    assert np.abs(watch(tmp_path / "out" / "a.mov")[0] - np.flip(frames, 2)).mean() < 5
    assert "left out" in capsys.readouterr().err


def test_a_bad_video_is_named_and_leaves_no_file(trained, tmp_path, capsys):
    good = film(tmp_path / "good.mp4", pan(3))
    (tmp_path / "cut.mp4").write_bytes(good.read_bytes()[:900])
    (tmp_path / "odd.mp4").write_bytes(good.read_bytes().replace(b"avc1", b"zzzz"))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile good.mp4\n")
    result = cli(
        capsys, "translate", trained.path, *tmp_path.glob("*.mp4"), "--out", tmp_path / "o"
    )
    assert result.status == 1 and "cut.mp4: damaged" in result.err and "list.mp4" in result.err
    assert [file.name for file in (tmp_path / "o").glob("*.mp4")] == ["good.mp4"]


def write_tagged_video(path, video_codec, audio_codec, options=None, start_seconds=0):
    tags = {"copyright": "Ann", "location": "+48.8577+002.2950/", "gps": "48.8577"}
    options = {"movflags": "faststart"} if path.suffix in (".mp4", ".3gp") else options
    with av.open(path, "w", VIDEO_CONTAINERS[path.suffix], container_options=options) as file:
        video = file.add_stream(video_codec, 25, options={"b": "2M"})
        codec = video.codec_context
        codec.width, codec.height, codec.pix_fmt = 64, 48, "yuv420p"
        audio = file.add_stream(audio_codec, 48000, layout="mono", options={"b": "64k"})
        for target in (file, audio):
            target.metadata.update(tags)
        tone = np.sin(np.arange(23040, dtype=np.float32) / 9)[None]
        samples = av.AudioFrame.from_ndarray(tone, format="fltp", layout="mono")
        samples.sample_rate, samples.pts = 48000, 48000 * start_seconds
        file.mux([*audio.encode(samples), *audio.encode()])
        for index, pixels in enumerate(pan(12), start=25 * start_seconds):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts, frame.time_base = index, Fraction(1, 25)
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


@pytest.mark.parametrize(
    ("suffix", "video_codec", "audio_codec"),
    [
        (".mp4", "libx264", "aac"),
        (".3gp", "mpeg4", "aac"),
        (".mkv", "libx264", "aac"),
        (".webm", "libvpx", "libopus"),
        (".avi", "mpeg4", "mp3"),
        (".avi", "libx264", "pcm_s16le"),
        (".flv", "flv", "aac"),
        (".wmv", "wmv2", "wmav2"),
        (".ogv", "libvpx", "libopus"),
        (".mpg", "mpeg2video", "mp2"),
        (".mts", "libx264", "ac3"),
    ],
)
def test_each_container_is_translated_whole_without_gps_or_refused_if_truncated(
    suffix, video_codec, audio_codec, tmp_path
):
    source = write_tagged_video(tmp_path / f"a{suffix}", video_codec, audio_codec)
    data, truncated = source.read_bytes(), tmp_path / f"truncated{suffix}"
    truncated.write_bytes(data[: int(0.6 * len(data))])
    model = build_model("cyclegan", preset="quick")
    outcome = translate_files(model, [source, truncated], tmp_path / "out")
    assert list(outcome.failed) == [truncated]
    assert re.search("truncated|damaged", outcome.failed[truncated].removeprefix(str(truncated)))
    output = outcome.written[source]
    assert list(tmp_path.glob("out/*" + suffix)) == [output]
    (expected, _, *expected_rest), (actual, _, *actual_rest) = watch(source), watch(output)
    assert actual.shape == expected.shape and np.abs(actual - expected).mean() < 5
    assert actual_rest == expected_rest
    with av.open(output) as file:
        assert "48.85" not in str([x.metadata for x in (file, *file.streams)])
        if suffix in (".mp4", ".mkv", ".avi"):
            assert {key.lower(): x for key, x in file.metadata.items()}["copyright"] == "Ann"


def test_an_mp4_cut_between_two_packets_is_refused(tmp_path):
    source = write_tagged_video(tmp_path / "a.mp4", "libx264", "aac")
    with av.open(source) as file:
        offset = list(file.demux(video=0))[7].pos
    source.write_bytes(source.read_bytes()[:offset])
    outcome = translate_files(build_model("cyclegan", preset="quick"), source, tmp_path / "out")
    assert f"truncated: it has {offset:,} of" in outcome.failed[source]


def test_a_webm_without_a_duration_is_refused_only_if_truncated(tmp_path):
    source = write_tagged_video(tmp_path / "a.webm", "libvpx", "libopus", {"live": "1"})
    data, truncated = source.read_bytes(), tmp_path / "b.webm"
    truncated.write_bytes(data[: int(0.6 * len(data))])
    model = build_model("cyclegan", preset="quick")
    outcome = translate_files(model, [source, truncated], tmp_path / "out")
    assert len(watch(outcome.written[source])[0]) == 12
    assert "truncated: it has" in outcome.failed[truncated]


@pytest.mark.parametrize("suffix", [".mkv", ".avi", ".flv"])
def test_an_incomplete_preallocated_download_is_refused(suffix, tmp_path):
    source = write_tagged_video(tmp_path / f"a{suffix}", "libx264", "aac")
    with av.open(source) as file:
        offset = list(file.demux(video=0))[2].pos
    data, padded = source.read_bytes(), tmp_path / f"padded{suffix}"
    source.write_bytes(data[:offset].ljust(len(data), b"\0"))
    padded.write_bytes(data + bytes(4096))
    model = build_model("cyclegan", preset="quick")
    outcome = translate_files(model, [source, padded], tmp_path / "out")
    assert "seconds, then zeros" in outcome.failed[source]
    assert len(watch(outcome.written[padded])[0]) == 12


def test_concatenated_transport_stream_segments_are_translated(tmp_path):
    segments = [
        write_tagged_video(tmp_path / f"{x}.ts", "libx264", "aac", start_seconds=x) for x in (1, 2)
    ]
    (source := tmp_path / "a.ts").write_bytes(b"".join(x.read_bytes() for x in segments))
    outcome = translate_files(build_model("cyclegan", preset="quick"), source, tmp_path / "out")
    assert len(watch(outcome.written[source])[0]) == 24
