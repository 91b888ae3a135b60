<!-- An open bin standing on z = 0. Inside it is 0.32 x 0.4 m and 0.08 m deep. -->
<mujoco model="bin">
  <compiler angle="radian"/>
  <!-- With the default friction cone, a light push makes things creep over the bottom. -->
  <option cone="elliptic" impratio="10"/>

  <asset>
    <material name="bin_plastic" rgba="0.2 0.38 0.6 1" specular="0.3" shininess="0.4"/>
    <material name="bin_liner" rgba="0.32 0.5 0.7 1" specular="0.1"/>
  </asset>

  <default>
    <default class="bin">
      <geom type="box" material="bin_plastic" density="950" friction="0.6 0.005 0.0001"/>
    </default>
  </default>

  <worldbody>
    <body name="bin" childclass="bin">
      <geom size="0.16 0.2 0.005" pos="0 0 0.005" material="bin_liner"/>
      <geom size="0.004 0.208 0.045" pos="0.164 0 0.045"/>
      <geom size="0.004 0.208 0.045" pos="-0.164 0 0.045"/>
      <geom size="0.16 0.004 0.045" pos="0 0.204 0.045"/>
      <geom size="0.16 0.004 0.045" pos="0 -0.204 0.045"/>
      <site name="bin_floor" pos="0 0 0.01" size="0.005" group="4"/>
    </body>
  </worldbody>
</mujoco>
