<!-- A table-top shelf with two compartments. It stands on z = 0 and is open toward -x, where a
     robot that faces +x stands. -->
<mujoco model="shelf">
  <compiler angle="radian"/>
  <!-- With the default friction cone, a light push makes things creep over the boards. -->
  <option cone="elliptic" impratio="10"/>

  <asset>
    <material name="shelf_case" rgba="0.88 0.89 0.9 1" specular="0.2" shininess="0.3"/>
    <material name="shelf_board" rgba="0.8 0.68 0.5 1" specular="0.1" shininess="0.2"/>
  </asset>

  <default>
    <default class="shelf">
      <geom type="box" material="shelf_board" density="600" friction="0.6 0.005 0.0001"/>
    </default>
  </default>

  <worldbody>
    <body name="shelf" childclass="shelf">
      <geom size="0.1 0.25 0.01" pos="0 0 0.01"/>
      <geom size="0.1 0.25 0.01" pos="0 0 0.29"/>
      <geom size="0.1 0.25 0.01" pos="0 0 0.57"/>
      <geom size="0.1 0.008 0.29" pos="0 0.258 0.29" material="shelf_case"/>
      <geom size="0.1 0.008 0.29" pos="0 -0.258 0.29" material="shelf_case"/>
      <geom size="0.004 0.266 0.29" pos="0.104 0 0.29" material="shelf_case"/>
      <site name="shelf_lower" pos="0 0 0.02" size="0.005" group="4"/>
      <site name="shelf_upper" pos="0 0 0.3" size="0.005" group="4"/>
      <site name="shelf_top" pos="0 0 0.58" size="0.005" group="4"/>
    </body>
  </worldbody>
</mujoco>
