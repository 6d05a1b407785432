"""Translating a video, frame by frame, into a file of the same kind."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..data.formats import VIDEO_CONTAINERS
from ..data.images import ImageError, Pixels
from ..files import atomic
from ..messages import needs_extra, say
from .manner import Manner
from .translator import Translator

with needs_extra("video", ImageError):
    import av

    from .shots import Shots
    from .video_integrity import check_video_complete

BT709, LIMITED_RANGE, UNSTATED, HDR = 1, 1, 2, (16, 18)  # as FFmpeg numbers them
H264 = "libx264", {"crf": "18", "preset": "veryfast"}
VP9 = "libvpx-vp9", {"crf": "24", "b": "0", "cpu-used": "5", "row-mt": "1"}
QUANTIZER_RANGE = {"qmin": "2", "qmax": "3"}
ENCODERS = {  # by container; the default is H264
    "webm": VP9,
    "ogg": ("libvpx", {"crf": "8", "b": "50M", "cpu-used": "5"}),
    "asf": ("msmpeg4", QUANTIZER_RANGE),
    "mpeg": ("mpeg2video", QUANTIZER_RANGE),
    # B-frames would delay the video against the audio, as these have no edit list.
    **dict.fromkeys(("avi", "flv"), (H264[0], H264[1] | {"bf": "0"})),
}
KEPT_TAGS = {  # an allowlist, since vendors store the GPS position under many names
    *("title", "artist", "author", "copyright", "description", "comment"),
    *("creation_time", "language", "handler_name"),
}


def translate_video(model: Translator, source: Path, out: Path, reverse: bool, how: Manner) -> None:
    """Each frame keeps its time and is turned upright. Audio is copied as it is."""
    container = VIDEO_CONTAINERS[source.suffix.lower()]
    shots = Shots(lambda x, history: model.translate_pixels(x[None], reverse, history, **how)[0])
    try:
        with _open_video(source) as (reader, _):
            check_video_complete(source, reader)
        with (
            atomic(out, durable=False) as partial,
            _open_video(source) as (reader, video),
            av.open(str(partial.absolute()), "w", format=container) as writer,
        ):
            writer.metadata.update(_filter_tags(reader.metadata))
            if video.codec_context.color_trc in HDR:
                say(f"{source} is HDR, and will look pale. Export it as SDR for true colours.")
            video.codec_context.thread_type = "AUTO"
            codec, options = ENCODERS.get(container, H264)
            stream: Any = writer.add_stream(codec, video.guessed_rate, options=options)
            frames = _frames(reader, writer, video)
            for frame in tqdm(frames, total=video.frames, unit="frame", disable=None, leave=False):
                pixels, turned = _upright(frame)
                result = shots(pixels)
                if not stream.codec_context.is_open:
                    _shape(stream, video, *result.shape[:2], turned=turned)
                writer.mux(stream.encode(_like(frame, result, stream.codec_context)))
            if not stream.codec_context.is_open:
                raise ImageError("it has no frames")
            writer.mux(stream.encode())
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ImageError(f"damaged, or not a video that can be translated ({cause})") from None


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yield the container and its first video stream that is not cover art."""
    # A playlist under a video's name must not lead to other files or hosts.
    options = {"format_whitelist": ",".join(VIDEO_CONTAINERS.values())}
    with path.open("rb") as file, av.open(file, options=options) as reader:
        video = next(filter(_is_content, reader.streams.video), None)
        if not video or not video.codec_context:
            raise ImageError("it has no video stream that can be decoded")
        yield reader, video


def _is_content(stream: Any) -> bool:
    return not stream.disposition & av.stream.Disposition.attached_pic


def _filter_tags(tags: dict[str, str]) -> dict[str, str]:
    names = {key: key.lower().removeprefix("com.apple.quicktime.") for key in tags}
    return {name: tags[key] for key, name in names.items() if name in KEPT_TAGS}


def _frames(reader: Any, writer: Any, video: Any) -> Iterator[Any]:
    """The video's frames. Audio is copied as it passes, once the first frame has set the size."""
    copies, waiting, count = {}, [], 0
    for stream in filter(_is_content, (*reader.streams.video, *reader.streams.subtitles)):
        if stream is not video:
            say(f"Track {stream.index} of {reader.name} ({stream.type}) is left out.")
    for audio in reader.streams.audio:
        try:
            copies[audio] = writer.add_stream_from_template(audio)
            copies[audio].metadata.update(_filter_tags(audio.metadata))
        except ValueError:
            say(f"Track {audio.index} of {reader.name} is unknown audio, and is left out.")
    decode_timestamps: deque[int] = deque()
    next_timestamp = 0
    for packet in reader.demux(video, *copies):
        if packet.stream is video:
            if reader.format.name == "avi" and packet.size:  # it stores no presentation timestamps
                decode_timestamps.append(packet.dts)
            for frame in packet.decode():
                if frame.is_corrupt:
                    raise ImageError(f"damaged or truncated at frame {count + 1:,}")
                if decode_timestamps:
                    frame.pts = decode_timestamps.popleft()
                elif frame.pts is None:
                    frame.pts = next_timestamp
                next_timestamp = frame.pts + (frame.duration or 1)
                count += 1
                yield frame
        elif packet.size:
            packet.stream = copies[packet.stream]
            waiting.append(packet)
        if count:
            writer.mux(waiting)
            waiting.clear()


def _upright(frame: Any) -> tuple[Pixels, bool]:
    """As a player shows it, and whether that swaps its sides."""
    unstated_hd = frame.colorspace == UNSTATED and min(frame.width, frame.height) >= 720
    pixels = frame.to_ndarray(format="rgb24", src_colorspace="ITU709" if unstated_hd else None)
    a, b, c, d = 1, 0, 0, 1
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if turned := abs(b) > abs(a):
        pixels, a, d = pixels.transpose(1, 0, 2), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]), turned


def _shape(stream: Any, video: Any, height: int, width: int, *, turned: bool) -> None:
    context = stream.codec_context
    context.width, context.height = width, height
    requires_444 = (width % 2 or height % 2) and context.name in (H264[0], VP9[0])
    context.pix_fmt = "yuv444p" if requires_444 else "yuv420p"
    context.time_base = stream.time_base = video.time_base
    if context.name == "mpeg2video":  # it takes the frame rate from the time base
        context.time_base = 1 / video.guessed_rate
    context.colorspace = context.color_primaries = context.color_trc = BT709
    context.color_range = LIMITED_RANGE
    aspect = video.sample_aspect_ratio or Fraction(1)
    context.sample_aspect_ratio = 1 / aspect if turned else aspect


def _like(original: Any, pixels: Pixels, codec: Any) -> Any:
    frame = av.VideoFrame.from_ndarray(pixels, format="rgb24").reformat(
        codec.width, codec.height, codec.pix_fmt, dst_colorspace="ITU709", dst_color_range="MPEG"
    )
    frame.pts, frame.time_base = original.pts, original.time_base
    frame.duration = original.duration
    return frame
