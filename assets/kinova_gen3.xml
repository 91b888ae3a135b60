<!-- Kinova Gen3, 7 DoF, with vision module. docs/models.md gives the source of each figure. -->
<mujoco model="kinova_gen3">
  <compiler angle="radian"/>
  <option integrator="implicitfast"/>

  <default>
    <default class="gen3_large">
      <joint armature="0.40" actuatorfrcrange="-105 105"/>
      <position kp="2000" kv="100" forcerange="-105 105"/>
    </default>
    <default class="gen3_small">
      <joint armature="0.22" actuatorfrcrange="-52 52"/>
      <position kp="500" kv="50" forcerange="-52 52"/>
    </default>
    <default class="gen3_collision">
      <geom type="capsule" group="2" rgba="0.9 0.9 0.9 1"/>
    </default>
  </default>

  <!-- Angles are the vendor's, rounded as in its URDF, so that the two agree at every pose. -->
  <worldbody>
    <body name="base_link">
      <inertial mass="1.697" pos="-0.000648 -0.000166 0.084487"
                fullinertia="0.004622 0.004495 0.002079 0.000009 0.00006 0.000009"/>
      <geom name="base_collision" class="gen3_collision" type="cylinder" size="0.046" fromto="0 0 0.002 0 0 0.154"/>
      <body name="shoulder_link" pos="0 0 0.15643" euler="3.1416 0 0">
        <joint name="joint_1" class="gen3_large"/>
        <inertial mass="1.3773" pos="-0.000023 -0.010364 -0.07336"
                  fullinertia="0.00457 0.004831 0.001409 0.000001 0.000002 0.000448"/>
        <geom name="shoulder_collision" class="gen3_collision" size="0.046" fromto="0 0 -0.01 0 -0.008 -0.12838"/>
        <body name="half_arm_1_link" pos="0 0.005375 -0.12838" euler="1.5708 0 0">
          <joint name="joint_2" class="gen3_large" range="-2.24 2.24"/>
          <inertial mass="1.1636" pos="-0.000044 -0.09958 -0.013278"
                    fullinertia="0.011088 0.001072 0.011255 0.000005 0 -0.000691"/>
          <geom name="half_arm_1_collision" class="gen3_collision" size="0.046" fromto="0 0 -0.014 0 -0.2 -0.006375"/>
          <body name="half_arm_2_link" pos="0 -0.21038 -0.006375" euler="-1.5708 0 0">
            <joint name="joint_3" class="gen3_large"/>
            <inertial mass="1.1636" pos="-0.000044 -0.006641 -0.117892"
                      fullinertia="0.010932 0.011127 0.001043 0 -0.000007 0.000606"/>
            <geom name="half_arm_2_collision" class="gen3_collision" size="0.046" fromto="0 0 -0.01 0 -0.008 -0.21038"/>
            <body name="forearm_link" pos="0 0.006375 -0.21038" euler="1.5708 0 0">
              <joint name="joint_4" class="gen3_large" range="-2.57 2.57"/>
              <inertial mass="0.9302" pos="-0.000018 -0.075478 -0.015006"
                        fullinertia="0.008147 0.000631 0.008316 -0.000001 0 -0.0005"/>
              <geom name="elbow_collision" class="gen3_collision" size="0.045" fromto="0 0 -0.014 0 -0.07 -0.011"/>
              <geom name="forearm_collision" class="gen3_collision" size="0.037" fromto="0 -0.09 -0.006375 0 -0.2 -0.006375"/>
              <body name="spherical_wrist_1_link" pos="0 -0.20843 -0.006375" euler="-1.5708 0 0">
                <joint name="joint_5" class="gen3_small"/>
                <inertial mass="0.6781" pos="0.000001 -0.009432 -0.063883"
                          fullinertia="0.001596 0.001607 0.000399 0 0 0.000256"/>
                <geom name="wrist_1_collision" class="gen3_collision" size="0.035" fromto="0 0 -0.01 0 -0.012 -0.10593"/>
                <body name="spherical_wrist_2_link" pos="0 0.00017505 -0.10593" euler="1.5708 0 0">
                  <joint name="joint_6" class="gen3_small" range="-2.09 2.09"/>
                  <inertial mass="0.6781" pos="0.000001 -0.045483 -0.00965"
                            fullinertia="0.001641 0.00041 0.001641 0 0 -0.000278"/>
                  <geom name="wrist_2_collision" class="gen3_collision" size="0.035" fromto="0 0 -0.012 0 -0.096 0"/>
                  <body name="bracelet_link" pos="0 -0.10593 -0.00017505" euler="-1.5708 0 0">
                    <joint name="joint_7" class="gen3_small"/>
                    <inertial mass="0.5006" pos="-0.000281 -0.011402 -0.029798"
                              fullinertia="0.000587 0.000369 0.000609 0.000003 0.000003 0.000118"/>
                    <geom name="bracelet_collision" class="gen3_collision" type="cylinder" size="0.037" fromto="0 0 0 0 0 -0.061"/>
                    <geom name="vision_collision" class="gen3_collision" type="box" size="0.044 0.014 0.013" pos="0 -0.055 -0.044"/>
                    <site name="pinch_site" pos="0 0 -0.061525" quat="0 1 0 0" size="0.005" group="4"/>
                    <camera name="wrist" pos="0 -0.05639 -0.058475" quat="0 0 0 1" fovy="42"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <!-- MuJoCo does not filter a link against its parent when that parent is fixed to the world. -->
  <contact>
    <exclude body1="base_link" body2="shoulder_link"/>
  </contact>

  <actuator>
    <position name="joint_1" joint="joint_1" class="gen3_large"/>
    <position name="joint_2" joint="joint_2" class="gen3_large" inheritrange="1"/>
    <position name="joint_3" joint="joint_3" class="gen3_large"/>
    <position name="joint_4" joint="joint_4" class="gen3_large" inheritrange="1"/>
    <position name="joint_5" joint="joint_5" class="gen3_small"/>
    <position name="joint_6" joint="joint_6" class="gen3_small" inheritrange="1"/>
    <position name="joint_7" joint="joint_7" class="gen3_small"/>
  </actuator>

  <custom>
    <numeric name="joint_1:velocity_limit" data="1.3963"/>
    <numeric name="joint_2:velocity_limit" data="1.3963"/>
    <numeric name="joint_3:velocity_limit" data="1.3963"/>
    <numeric name="joint_4:velocity_limit" data="1.3963"/>
    <numeric name="joint_5:velocity_limit" data="1.2218"/>
    <numeric name="joint_6:velocity_limit" data="1.2218"/>
    <numeric name="joint_7:velocity_limit" data="1.2218"/>
  </custom>

  <keyframe>
    <key name="home" qpos="0 0.26179939 3.14159265 -2.26892803 0 0.95993109 1.57079633"
                     ctrl="0 0.26179939 3.14159265 -2.26892803 0 0.95993109 1.57079633"/>
    <key name="retract" qpos="0 -0.34906585 3.14159265 -2.54818071 0 -0.87266463 1.57079633"
                        ctrl="0 -0.34906585 3.14159265 -2.54818071 0 -0.87266463 1.57079633"/>
  </keyframe>
</mujoco>
