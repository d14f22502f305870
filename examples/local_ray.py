"""Starting Ray so that it talks to no other machine."""

import contextlib
import os
import secrets
from unittest import mock


@contextlib.contextmanager
def on_loopback_only():
    """Import Ray and start it inside this block."""
    settings = {
        # Despite its name, this keeps Ray on 127.0.0.1 on every system. It is read at import.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # A token for this cluster alone, in place of one that is kept in the home folder.
        "RAY_AUTH_TOKEN": secrets.token_hex(),
    }
    with (
        mock.patch.dict(os.environ, settings),
        # Even with no dashboard and no usage statistics, this server asks the cloud providers'
        # metadata addresses where it runs, and may report that statistics are off.
        mock.patch("ray._private.services.start_api_server", return_value=("", None)),
    ):
        from ray._private.ray_constants import ENABLE_RAY_CLUSTER

        if ENABLE_RAY_CLUSTER:
            raise RuntimeError("Ray was imported too early, and would take an outward address")
        os.environ.pop("RAY_ADDRESS", None)
        yield
