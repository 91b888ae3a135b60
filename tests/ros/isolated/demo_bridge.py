"""The demo's scene behind a bridge. When its input ends, it prints where the cube truly is."""

import json
import sys
import threading

import mjkin
from mjkin.cli import demo
from mjkin.ros import RosBridge

ended = threading.Thread(target=sys.stdin.read, daemon=True)
ended.start()
with mjkin.Env(demo.scene(False)) as env, RosBridge(env, lockstep=True) as bridge:
    bridge.serve(until=lambda: not ended.is_alive())
    cube = env.site_pose("table_top").actInv(env.body_pose("cube")).translation
    print(json.dumps({"cube": cube.tolist(), "held": env.robots[0].held_bodies}))
