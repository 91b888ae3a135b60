<!-- A six-axis wrist sensor with the size and mass of a Robotiq FT 300. z points at the tool. -->
<mujoco model="ft_sensor">
  <compiler angle="radian"/>

  <asset>
    <material name="ft300_housing" rgba="0.19 0.195 0.215 1" specular="0.5" shininess="0.5"/>
    <material name="ft300_metal" rgba="0.72 0.74 0.77 1" specular="0.8" shininess="0.7"/>
    <material name="ft300_band" rgba="0.05 0.5 0.85 1" emission="0.25"/>
    <mesh name="ft300_plate" builtin="cone" params="28 1" scale="0.0375 0.0375 0.00335"/>
    <mesh name="ft300_body" builtin="cone" params="28 1" scale="0.0375 0.0375 0.012"/>
    <mesh name="ft300_seam" builtin="cone" params="28 1" scale="0.0368 0.0368 0.00205"/>
  </asset>

  <default>
    <default class="ft300_visual">
      <geom type="mesh" group="2" contype="0" conaffinity="0" material="ft300_housing"/>
    </default>
  </default>

  <worldbody>
    <body name="sensor_body">
      <inertial mass="0.3" pos="0 0 0.017" diaginertia="0.000262 0.000265 0.000219"/>
      <geom class="ft300_visual" mesh="ft300_plate" pos="0 0 0.00335" material="ft300_metal"/>
      <geom class="ft300_visual" mesh="ft300_body" pos="0 0 0.0187"/>
      <geom class="ft300_visual" mesh="ft300_seam" pos="0 0 0.03275" material="ft300_band"/>
      <geom class="ft300_visual" mesh="ft300_plate" pos="0 0 0.03815" material="ft300_metal"/>
      <geom class="ft300_visual" type="box" size="0.004 0.011 0.008" pos="-0.0375 0 0.018"/>
      <geom name="sensor_collision" type="cylinder" size="0.0375" fromto="0 0 0.0005 0 0 0.041" group="3" rgba="0.9 0.5 0.1 0.4"/>
      <site name="sensor" pos="0 0 0.0415" size="0.005" group="4"/>
      <site name="tool_mount" pos="0 0 0.0415" size="0.005" group="4"/>
    </body>
  </worldbody>

  <sensor>
    <force name="force" site="sensor"/>
    <torque name="torque" site="sensor"/>
  </sensor>
</mujoco>
