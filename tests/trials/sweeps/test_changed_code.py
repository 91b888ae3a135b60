"""A resumed sweep warns of any change in its script that the trial function can see."""

import sys
import types

import pytest

import mjkin
from mjkin.trials.sweeps import values
from mjkin.trials.sweeps.fingerprint import fingerprints

IMPORTS = """
import abc, argparse, collections, dataclasses, enum, functools, logging, re, types, typing
import numpy as np
import mjkin
"""
HELPER = "def helper(): return GAIN\n"
# Each defines `trial`, or else `used`, which the trial refers to. GAIN is the number edited.
SCRIPTS = {
    "namespace": "used = argparse.Namespace(gain=GAIN)",
    "nested namespace": "used = [types.SimpleNamespace(law=types.SimpleNamespace(gain=GAIN))]",
    "method": "class used:\n def gain(self): return GAIN",
    "inherited method": "class A(abc.ABC):\n def gain(self): return GAIN\nclass used(A): pass",
    "class attribute": "class A: gain = GAIN\nused = A()",
    "property": "class used:\n @property\n def gain(self): return GAIN",
    "cached property": "class used:\n @functools.cached_property\n def gain(self): return GAIN",
    "static method": "class used:\n @staticmethod\n def gain(): return GAIN",
    "slots": "class A: __slots__ = ('gain',)\nused = A(); used.gain = GAIN",
    "dataclass": "@dataclasses.dataclass\nclass A:\n def f(s): return GAIN\nused = A()",
    "named tuple": "class A(typing.NamedTuple):\n x: int\n def f(s): return GAIN\nused = A(1)",
    "enum": "class A(enum.Enum): SOFT = GAIN\nused = A.SOFT",
    "dict of functions": HELPER + "used = {'a': helper}",
    "dict of lambdas": "used = {(1, 2): lambda: GAIN}",
    "default argument": HELPER + "def trial(law=helper): pass",
    "partial in a list": "used = [functools.partial(max, GAIN)]",
    "cached helper": "@functools.cache\n" + HELPER + "used = helper",
    "cached trial": "@functools.cache\ndef trial(): return GAIN",
    "callable object": "class A:\n def __call__(self): return GAIN\ntrial = A()",
    "callable's state": "class A:\n def __call__(self): pass\ntrial = A(); trial.gain = GAIN",
    "bound method": "class A:\n def f(s): s.g()\n def g(s): return GAIN\ntrial = A().f",
    "set": "used = {'a', 'b', GAIN}",
    "deque": "used = collections.deque([GAIN])",
    "bytes": "used = bytes(GAIN)",
    "generator of numbers": "used = np.random.default_rng(GAIN)",
    "cycle": "used = [GAIN, logging.getLogger('a'), re.compile('a')]; used.append(used)",
    "parameter": HELPER + "used = None; param = {'laws': [helper]}",
}


def fingerprint(script, gain, monkeypatch, blank_lines=0):
    module = types.ModuleType("script")
    monkeypatch.setitem(sys.modules, "script", module)
    source = f"{IMPORTS}def trial(): return used\n{script}".replace("GAIN", str(gain))
    exec("\n" * blank_lines + source, vars(module))
    return fingerprints(module.trial, {"key": getattr(module, "param", {})})["key"]


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_changed_gain_is_seen_and_moved_code_is_not(script, monkeypatch):
    first = fingerprint(script, 100, monkeypatch)
    assert fingerprint(script, 100, monkeypatch, blank_lines=3) == first
    assert fingerprint(script, 400, monkeypatch) != first


def test_a_spec_keeps_the_key_that_it_had_in_format_1():
    scene = mjkin.SceneSpec(
        timestep=0.001,
        add_floor=True,
        add_skybox=True,
        objects=[mjkin.SceneObject(name="a", path="a.xml")],
        robots=[mjkin.RobotSpec(path="r.xml")],
    )
    key = values.digest(values.encode(scene, "", describe=True))
    assert key == "d84518a5896403647bfa4d3ad636c59c"
