"""The program that `other_python` starts. It calls each function that it is sent, and replies."""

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
    # The replies take over standard output. What the peers print, such as dashboards, is dropped.
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        try:
            serve(pipe)
        except Exception:
            traceback.print_exc()  # Before the pipe closes, since this process is then ended.
