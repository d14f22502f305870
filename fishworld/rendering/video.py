"""Saving frames as a GIF or an MP4 file."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from fishworld.checks import import_extra
from fishworld.errors import BadValueError, TooLargeError
from fishworld.files import new_file
from fishworld.protocols import Frame
from fishworld.rendering import palette
from fishworld.rendering.heat_maps import heat_colours
from fishworld.rendering.picture import grid_colours

MAX_GIF_BYTES = 2**30
"""A GIF's frames are all held in memory, at a byte a pixel, until it is written."""


def save_video(path: Path, frames: Iterable[Frame], fps: float) -> None:
    """Write a new file. Everything is checked before the first frame is asked for."""
    writers = {".gif": _write_gif, ".mp4": _write_mp4}
    if path.suffix.lower() not in writers:
        raise BadValueError(f"a video's name must end in .gif or .mp4, not {str(path)!r}")
    with new_file(path) as draft:
        writers[path.suffix.lower()](draft, frames, fps)


def _gif_colours() -> Frame:
    """One palette for all frames: colours fitted to each would flicker, and compress worse."""
    heat = heat_colours(np.linspace(0, 1, 12, dtype=np.float32) ** 2)
    white = palette.rgb(palette.WHITE)
    tints = [np.linspace(palette.rgb(colour), white, 7) for colour in palette.HUES]
    greys = np.linspace(palette.rgb(palette.INK), white, 6)
    plain = [palette.rgb(palette.PAPER), (0, 0, 0)]
    return np.vstack([heat, grid_colours(heat), *tints, greys, plain]).astype(np.uint8)


def _write_gif(path: Path, frames: Iterable[Frame], fps: float) -> None:
    path.write_bytes(gif_bytes(frames, fps))


def gif_bytes(frames: Iterable[Frame], fps: float) -> bytes:
    """The contents of a GIF file that repeats for ever."""
    image = import_extra("PIL.Image", "render")
    colours = image.new("P", (1, 1))
    colours.putpalette(_gif_colours().tobytes())
    pages: list[Any] = []
    for frame in frames:
        if len(pages) * frame[..., 0].size > MAX_GIF_BYTES:
            raise TooLargeError(
                f"a GIF of over {len(pages):,} frames needs too much memory; "
                "save an .mp4, or fewer episodes or steps"
            )
        pages.append(image.fromarray(frame).quantize(palette=colours, dither=image.Dither.NONE))
    gif = io.BytesIO()
    pages[0].save(gif, "GIF", save_all=True, append_images=pages[1:], duration=1000 / fps, loop=0)
    return gif.getvalue()


def _write_mp4(path: Path, frames: Iterable[Frame], fps: float) -> None:
    import_extra("imageio_ffmpeg", "render")
    imageio = import_extra("imageio.v2", "render")
    with imageio.get_writer(path.resolve(), "FFMPEG", fps=fps, macro_block_size=1) as video:
        for frame in frames:
            rows, columns, _ = frame.shape  # H.264 needs even sides.
            video.append_data(np.pad(frame, ((0, rows % 2), (0, columns % 2), (0, 0)), "edge"))
