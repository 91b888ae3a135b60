import pytest

from tests.controllers import rigs


@pytest.fixture(scope="session")
def _built_arms():
    built = {}
    yield built
    for arm in built.values():
        arm.env.close()


@pytest.fixture
def arm_named(request, _built_arms):
    """Gives an arm that has been reset and points down. Each scene is built once."""

    def get(name):
        if name != "gen3":
            request.getfixturevalue("models")
        if name not in _built_arms:
            _built_arms[name] = rigs.make_env(rigs.robot_spec(name)).create_robot()
        arm = _built_arms[name]
        arm.controller = None
        arm.env.reset()
        # The iiwa's elbow does not fold far enough for a circle nearer in.
        return rigs.point_down(arm, distance=0.68 if name == "iiwa14" else 0.5)

    return get


@pytest.fixture(params=rigs.ARMS)
def arm(request, arm_named):
    return arm_named(request.param)


@pytest.fixture
def gen3(arm_named):
    return arm_named("gen3")
