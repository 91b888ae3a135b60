"""The flags that the examples share: --video PATH and --gui."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import mjkin


@contextmanager
def show(env: mjkin.Env, camera: mjkin.FreeCamera) -> Iterator[None]:
    """Record or display what runs inside, as the command line asks."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--video", metavar="PATH", help="record an .mp4, a .gif or a last .png")
    parser.add_argument("--gui", action="store_true", help="watch in a window")
    args = parser.parse_args()

    with ExitStack() as stack:
        try:
            viewer = stack.enter_context(mjkin.Viewer(env, camera=camera)) if args.gui else None
            if args.video:
                stack.enter_context(mjkin.VideoRecorder(env, args.video, camera=camera))
        except mjkin.RenderError as error:
            sys.exit(str(error))
        if viewer:  # an example's stages cannot be rewound
            env.on_reset = lambda env: sys.exit("The scene was reset, so there is no result.")
        yield
        if viewer and not viewer.is_open:
            sys.exit("The window was closed before the end, so there is no result.")
