<!-- A two-finger gripper with the stroke, mass, force and linkage of a Robotiq 2F-85, coupling
     included. Each finger is a parallelogram, so the pads stay parallel. -->
<mujoco model="gripper_85">
  <compiler angle="radian"/>
  <!-- With the default friction cone, a held object creeps out of the fingers. -->
  <option integrator="implicitfast" cone="elliptic" impratio="10"/>

  <asset>
    <material name="g85_housing" rgba="0.19 0.195 0.215 1" specular="0.5" shininess="0.5"/>
    <material name="g85_metal" rgba="0.72 0.74 0.77 1" specular="0.8" shininess="0.7"/>
    <material name="g85_rubber" rgba="0.36 0.42 0.5 1" specular="0.05"/>
    <material name="g85_lamp" rgba="0.05 0.5 0.85 1" emission="0.6"/>
    <mesh name="g85_coupling" builtin="cone" params="28 1" scale="0.0375 0.0375 0.0069"/>
    <mesh name="g85_collar" builtin="cone" params="28 0.88" scale="0.0365 0.0365 0.009"/>
    <mesh name="g85_body" builtin="supersphere" params="20 0.55 0.35" scale="0.03 0.039 0.03"/>
    <mesh name="g85_palm" builtin="supersphere" params="12 0.3 0.3" scale="0.0225 0.022 0.008"/>
    <mesh name="g85_knuckle" builtin="cone" params="14 1" scale="0.006 0.006 0.0095"/>
    <mesh name="g85_wide_knuckle" builtin="cone" params="14 1" scale="0.005 0.005 0.0175"/>
    <mesh name="g85_pin" builtin="cone" params="10 1" scale="0.0025 0.0025 0.0105"/>
    <mesh name="g85_wide_pin" builtin="cone" params="10 1" scale="0.0025 0.0025 0.0185"/>
    <mesh name="g85_phalanx" scale="0.001 0.001 0.001"
          vertex="-7 4 -3  -7 4 4  -7 -14 22  -7 -18 22  -7 -22 13  -7 -21 2
                  7 4 -3  7 4 4  7 -14 22  7 -18 22  7 -22 13  7 -21 2"/>
  </asset>

  <default>
    <default class="g85">
      <!-- The drive's inertia and drag are shared by the six hinges. A constraint is as stiff as
           its lightest joint is heavy, so this is what keeps the linkage rigid at full force. -->
      <joint axis="1 0 0" armature="0.0025" damping="0.8" solreflimit="0.004 1" solimplimit="0.99 0.999 0.001"/>
      <equality solref="0.004 1" solimp="0.999 0.999 0.001"/>
      <default class="g85_visual">
        <geom type="box" group="2" contype="0" conaffinity="0" material="g85_housing"/>
        <default class="g85_shape">
          <geom type="mesh"/>
        </default>
        <default class="g85_hinge">
          <geom type="mesh" quat="1 0 1 0"/>
        </default>
      </default>
      <default class="g85_collision">
        <geom type="box" group="3" rgba="0.9 0.5 0.1 0.4"/>
        <default class="g85_pad">
          <geom size="0.011 0.004 0.01875" priority="1" condim="4" friction="0.8 0.005 0.0001"
                solref="0.004 1" solimp="0.99 0.999 0.001"/>
        </default>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base" childclass="g85" quat="1 0 0 -1">
      <inertial mass="0.803" pos="0 0 0.041" diaginertia="0.00075 0.00064 0.00049"/>
      <geom class="g85_shape" mesh="g85_coupling" pos="0 0 0.0069"/>
      <geom class="g85_shape" mesh="g85_collar" pos="0 0 0.0228"/>
      <geom class="g85_shape" mesh="g85_body" pos="0 0 0.046"/>
      <geom class="g85_shape" mesh="g85_palm" pos="0 0 0.0735"/>
      <geom class="g85_visual" size="0.0302 0.011 0.003" pos="0 0 0.052" material="g85_metal"/>
      <geom class="g85_visual" size="0.0302 0.002 0.002" pos="0 0 0.042" material="g85_lamp"/>
      <geom name="palm_collision" class="g85_collision" size="0.031 0.0375 0.038" pos="0 0 0.041"/>
      <!-- Between the centres of the closed pads. -->
      <site name="pinch" pos="0 0 0.1547" size="0.005" group="4"/>

      <body name="right_outer_link" pos="0 0.0306 0.0657">
        <joint name="right_driver" range="0 0.795"/>
        <inertial mass="0.023" pos="0 0.027 0.011" diaginertia="0.0000086 0.0000074 0.0000036"/>
        <geom class="g85_visual" size="0.0055 0.007" fromto="0 0 0 0 0.0315 -0.0041" material="g85_metal"/>
        <geom class="g85_visual" size="0.005 0.009" fromto="0 0.0315 -0.0041 0 0.037 0.044"/>
        <geom class="g85_hinge" mesh="g85_knuckle" pos="0 0.0315 -0.0041"/>
        <geom class="g85_hinge" mesh="g85_pin" pos="0 0.0315 -0.0041" material="g85_metal"/>
        <geom class="g85_hinge" mesh="g85_knuckle" pos="0 0.037 0.044"/>
        <geom class="g85_hinge" mesh="g85_pin" pos="0 0.037 0.044" material="g85_metal"/>
        <geom name="right_link_collision" class="g85_collision" type="capsule" size="0.008" fromto="0 0.0295 -0.002 0 0.034 0.04"/>
        <body name="right_finger" pos="0 0.037 0.044">
          <joint name="right_follower" axis="-1 0 0"/>
          <inertial mass="0.0125" pos="0 -0.012 0.012" diaginertia="0.0000027 0.0000022 0.0000013"/>
          <geom class="g85_shape" mesh="g85_phalanx"/>
          <body name="right_pad" pos="0 -0.0211 0.03177">
            <inertial mass="0.0035" pos="0 0 0" diaginertia="0.00000043 0.00000055 0.00000016"/>
            <geom class="g85_visual" size="0.011 0.003 0.01875" pos="0 0.001 0"/>
            <geom class="g85_visual" size="0.011 0.001 0.01875" pos="0 -0.003 0" material="g85_rubber"/>
            <geom name="right_pad" class="g85_pad"/>
          </body>
        </body>
      </body>
      <body name="right_inner_link" pos="0 0.0132 0.0717">
        <joint name="right_idler"/>
        <inertial mass="0.022" pos="0 0.0185 0.022" diaginertia="0.0000066 0.0000066 0.0000052"/>
        <geom class="g85_visual" size="0.004 0.017" fromto="0 0 0 0 0.037 0.044"/>
        <geom class="g85_hinge" mesh="g85_wide_knuckle" pos="0 0.037 0.044"/>
        <geom class="g85_hinge" mesh="g85_wide_pin" pos="0 0.037 0.044" material="g85_metal"/>
      </body>

      <body name="left_outer_link" pos="0 -0.0306 0.0657" quat="0 0 0 1">
        <joint name="left_driver"/>
        <inertial mass="0.023" pos="0 0.027 0.011" diaginertia="0.0000086 0.0000074 0.0000036"/>
        <geom class="g85_visual" size="0.0055 0.007" fromto="0 0 0 0 0.0315 -0.0041" material="g85_metal"/>
        <geom class="g85_visual" size="0.005 0.009" fromto="0 0.0315 -0.0041 0 0.037 0.044"/>
        <geom class="g85_hinge" mesh="g85_knuckle" pos="0 0.0315 -0.0041"/>
        <geom class="g85_hinge" mesh="g85_pin" pos="0 0.0315 -0.0041" material="g85_metal"/>
        <geom class="g85_hinge" mesh="g85_knuckle" pos="0 0.037 0.044"/>
        <geom class="g85_hinge" mesh="g85_pin" pos="0 0.037 0.044" material="g85_metal"/>
        <geom name="left_link_collision" class="g85_collision" type="capsule" size="0.008" fromto="0 0.0295 -0.002 0 0.034 0.04"/>
        <body name="left_finger" pos="0 0.037 0.044">
          <joint name="left_follower" axis="-1 0 0"/>
          <inertial mass="0.0125" pos="0 -0.012 0.012" diaginertia="0.0000027 0.0000022 0.0000013"/>
          <geom class="g85_shape" mesh="g85_phalanx"/>
          <body name="left_pad" pos="0 -0.0211 0.03177">
            <inertial mass="0.0035" pos="0 0 0" diaginertia="0.00000043 0.00000055 0.00000016"/>
            <geom class="g85_visual" size="0.011 0.003 0.01875" pos="0 0.001 0"/>
            <geom class="g85_visual" size="0.011 0.001 0.01875" pos="0 -0.003 0" material="g85_rubber"/>
            <geom name="left_pad" class="g85_pad"/>
          </body>
        </body>
      </body>
      <body name="left_inner_link" pos="0 -0.0132 0.0717" quat="0 0 0 1">
        <joint name="left_idler"/>
        <inertial mass="0.022" pos="0 0.0185 0.022" diaginertia="0.0000066 0.0000066 0.0000052"/>
        <geom class="g85_visual" size="0.004 0.017" fromto="0 0 0 0 0.037 0.044"/>
        <geom class="g85_hinge" mesh="g85_wide_knuckle" pos="0 0.037 0.044"/>
        <geom class="g85_hinge" mesh="g85_wide_pin" pos="0 0.037 0.044" material="g85_metal"/>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="left_pad" body2="right_pad"/>
    <exclude body1="base" body2="left_outer_link"/>
    <exclude body1="base" body2="right_outer_link"/>
    <exclude body1="left_outer_link" body2="left_pad"/>
    <exclude body1="right_outer_link" body2="right_pad"/>
  </contact>

  <equality>
    <joint class="g85" joint1="left_driver" joint2="right_driver"/>
    <joint class="g85" joint1="left_follower" joint2="right_driver"/>
    <joint class="g85" joint1="left_idler" joint2="right_driver"/>
    <joint class="g85" joint1="right_follower" joint2="right_driver"/>
    <joint class="g85" joint1="right_idler" joint2="right_driver"/>
  </equality>

  <!-- 0 is open. The lever grows from 88 mm (open) to 115 mm, where 27 N m is 235 N per pad. -->
  <actuator>
    <position name="fingers" joint="right_driver" kp="1000" kv="2" ctrlrange="0 0.795" forcerange="-27.1 27.1"/>
  </actuator>
</mujoco>
