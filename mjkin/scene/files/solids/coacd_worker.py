"""A script that runs CoACD: `coacd_worker.py INPUT.npz OUTPUT.npz`.

It is a process of its own because CoACD cannot be interrupted, and aborts on some meshes.
"""

import signal
import sys

import numpy as np


def main(source: str, target: str) -> None:
    """Read the arguments of `run_coacd`, and write each piece's vertices."""
    import coacd

    coacd.set_log_level("error")
    with np.load(source) as given:
        mesh = coacd.Mesh(given["vertices"], given["faces"])
        options = {name: given[name].item() for name in given if given[name].ndim == 0}
    np.savez(target, *(vertices for vertices, _ in coacd.run_coacd(mesh, **options)))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for CoACD
    main(*sys.argv[1:])
