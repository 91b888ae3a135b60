"""A chain beside the MuJoCo model it came from, which is the oracle."""

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.chain import ChainBuilder, chain_joints
from mjkin.spatial import pose, pose_error

TCP = pose((0.01, -0.02, 0.1), (0.1, 0.2, -0.3, 0.9))

MENAGERIE = {
    "gen3": ("kinova_gen3/gen3.xml", "base_link", "bracelet_link"),
    "ur5e": ("universal_robots_ur5e/ur5e.xml", "base", "wrist_3_link"),
    "panda": ("franka_emika_panda/panda.xml", "link0", "hand"),
    "iiwa": ("kuka_iiwa_14/iiwa14.xml", "base", "link7"),
}

# Every quirk at once: a turned base, skew axes, anchors, ref, a slide, three joints on one body,
# welded links, branches, polynomial springs and dampers, gravcomp, and geared actuators.
AWKWARD = """
<mujoco>
  <compiler angle="radian"/>
  <option gravity="0.5 -1 -9"><flag contact="disable"/></option>
  <default><geom type="box" size=".05 .03 .08" pos=".02 .01 .05" euler=".3 .2 .1"/></default>
  <custom><numeric name="j1:velocity_limit" data="1.5"/></custom>
  <worldbody>
    <body name="base" pos=".3 -.2 .5" euler=".4 -.7 1.1"><geom/><!--base joint-->
      <body name="plinth" pos="0 .1 .1" euler="0 .3 0"><geom/>
        <body name="a" pos=".1 0 .2" euler=".1 .2 .3" gravcomp="1"><geom/>
          <joint name="j1" axis="1 2 3" pos=".02 .03 -.01" ref=".4" range="-2 2.5" armature=".1"
                 damping=".5 .2 .1" stiffness="3 2 1" springref=".2" frictionloss=".7"/>
          <body name="camera" pos="0 .1 0" euler="1 0 0"><geom/>
            <body name="lens" pos="0 0 .1" gravcomp=".3"><geom/><joint name="pan" type="ball"/>
            </body>
          </body>
          <body name="spacer" pos="0 0 .2" euler="0 0 .5"><geom/>
            <body name="b" pos="0 .1 .1" gravcomp=".5"><geom/>
              <joint name="j2" type="slide" axis="0 1 1" ref=".05" range="-.2 .3" stiffness="20"/>
              <joint name="j3" axis="0 -1 0" pos=".1 0 0" ref="-.3" damping="1"/>
              <joint name="j4" axis="1 0 0" pos="0 .05 .02" range="-7 7"/>
              <body name="c" pos=".2 0 .1" euler=".5 0 0"><geom/>
                <joint name="j5" axis="0 1 0" range="-2 2"/>
                <body name="d" pos="0 .1 .2"><geom/><joint name="j6" range="-3 3"/>
                  <body name="tip" pos="0 0 .1" euler="0 .2 0"><geom/>
                    <body name="finger" pos="0 .05 .1" gravcomp="2"><geom/>
                      <joint name="knuckle" axis="1 0 0"/>
                      <body name="pad" pos="0 0 .1" euler=".3 0 .2"><geom/></body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <pid joint="j5" kp="1"/>
    <motor joint="j1" gear="5" armature=".01" damping=".02 .03 .04"/>
    <motor joint="j1" gear="-2" armature=".03" damping=".1"/>
    <motor jointinparent="j2" gear="3" armature=".2" damping=".3"/>
    <motor joint="knuckle" gear="3" armature=".2"/>
  </actuator>
</mujoco>
"""


def serial(*joints, link="0 0 .3"):
    """The MJCF of an arm with these joint attributes, ending at the body "tip"."""
    bodies = "".join(
        f'<body name="link{index}" pos="{link}"><joint name="j{index}" {joint}/><geom size=".05"/>'
        for index, joint in enumerate(joints)
    )
    return (
        f'<mujoco><compiler angle="radian"/><worldbody>{bodies}<body name="tip" pos="{link}"/>'
        f"{'</body>' * len(joints)}</worldbody></mujoco>"
    )


class Rig:
    def __init__(self, model, base="world", tip="tip", tcp=TCP):
        self.model = mujoco.MjModel.from_xml_string(model) if isinstance(model, str) else model
        self.data = mujoco.MjData(self.model)
        mujoco.mj_forward(self.model, self.data)
        self.base, self.tip, self.tcp = self.model.body(base).id, self.model.body(tip).id, tcp
        self.scene = self.model, self.data, self.base, self.tip
        self.joints = chain_joints(self.model, self.base, self.tip)
        self.qpos = self.model.jnt_qposadr[self.joints]
        self.dofs = self.model.jnt_dofadr[self.joints]
        limited = self.model.jnt_limited[self.joints].astype(bool)[:, None]
        self.limits = np.where(limited, self.model.jnt_range[self.joints], (-np.inf, np.inf)).T
        self.link = ChainBuilder(*self.scene, tcp)
        self.chain = self.link.chain

    def random_q(self, rng):
        return rng.uniform(*np.nan_to_num(self.limits, posinf=np.pi, neginf=-np.pi))

    def body_pose(self, body):
        return pin.SE3(self.data.xmat[body].reshape(3, 3).copy(), self.data.xpos[body])

    def fk(self, q):
        self.data.qpos[self.qpos] = q
        mujoco.mj_kinematics(self.model, self.data)
        return self.body_pose(self.base).actInv(self.body_pose(self.tip) * self.tcp)

    def forward(self, q, v):
        self.data.qpos[self.qpos], self.data.qvel[self.dofs] = q, v
        mujoco.mj_forward(self.model, self.data)

    def solves(self, q, target, tolerance=1e-5):
        errors = np.linalg.norm(pose_error(target, self.fk(q)).reshape(2, 3), axis=1)
        return errors.max() <= tolerance and self.inside(q)

    def inside(self, q):
        return bool(np.all((self.limits[0] <= q) & (q <= self.limits[1])))

    def assert_agrees(self, chain=None, states=4):
        chain, rng, n = chain or self.chain, np.random.default_rng(0), len(self.joints)
        for _ in range(states):
            q, (v, a) = self.random_q(rng), rng.normal(size=(2, n))
            self.forward(q, v)
            base_R_world = np.kron(np.eye(2), self.body_pose(self.base).rotation.T)
            point = (self.body_pose(self.tip) * self.tcp).translation.copy()
            jacobian, rate = np.zeros((2, 6, self.model.nv))
            mujoco.mj_jac(self.model, self.data, jacobian[:3], jacobian[3:], point, self.tip)
            mujoco.mj_jacDot(self.model, self.data, rate[:3], rate[3:], point, self.tip)
            mass = np.zeros((self.model.nv, self.model.nv))
            mujoco.mj_fullM(self.model, self.data, mass)
            mass, bias = mass[np.ix_(self.dofs, self.dofs)], self.data.qfrc_bias[self.dofs]
            same(chain.jacobian_in_base(q), base_R_world @ jacobian[:, self.dofs])
            same(chain.jacobian_dot_v_in_base(q, v), base_R_world @ rate[:, self.dofs] @ v)
            same(chain.mass_matrix(q), mass)
            same(chain.coriolis_matrix(q, v) @ v + chain.gravity(q), bias)
            same(chain.inverse_dynamics(q, v, a), mass @ a + bias)
            same(chain.forward_dynamics(q, v, mass @ a + bias), a)
            same(chain.passive_torque(q, v), self.data.qfrc_passive[self.dofs])
            same(chain.fk_in_base(q).homogeneous, self.fk(q).homogeneous)


def same(actual, expected, tolerance=1e-9):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)
