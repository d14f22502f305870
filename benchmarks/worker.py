"""The other end of `timing.elsewhere`."""

import os
import pickle
import sys
import traceback
from typing import BinaryIO

from benchmarks import timing


def serve(replies: BinaryIO) -> None:
    while sys.stdin.buffer.peek():
        function, timing.SECONDS, timing.SCALE = pickle.load(sys.stdin.buffer)
        pickle.dump(function(), replies)
        replies.flush()


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # PufferLib's trainer draws a dashboard.
        try:
            serve(pipe)
        except Exception:
            traceback.print_exc()  # Before the pipe closes, when this process is ended.
