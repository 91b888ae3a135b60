<!-- A lab table standing on z = 0. Its top is 1.4 x 0.9 m and 0.75 m high. -->
<mujoco model="table">
  <compiler angle="radian"/>
  <!-- With the default friction cone, a light push makes things creep over the soft top. -->
  <option cone="elliptic" impratio="10"/>

  <asset>
    <material name="table_laminate" rgba="0.74 0.66 0.55 1" specular="0.1" shininess="0.2"/>
    <material name="table_steel" rgba="0.2 0.22 0.25 1" specular="0.4" shininess="0.5"/>
    <material name="table_foot" rgba="0.6 0.62 0.65 1" specular="0.7" shininess="0.6"/>
  </asset>

  <default>
    <default class="table_frame">
      <geom type="box" material="table_steel" density="1100"/>
      <default class="table_leg">
        <geom size="0.025 0.025 0.345"/>
      </default>
      <default class="table_foot">
        <geom type="cylinder" size="0.03 0.0125" material="table_foot"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="table">
      <!-- An impedance that starts at 0 lets a tool slide without chatter. The priority makes it
           hold against gripper pads too. -->
      <geom name="top" type="box" size="0.7 0.45 0.0175" pos="0 0 0.7325" material="table_laminate"
            density="650" priority="2" friction="0.6 0.005 0.0001" solimp="0 0.95 0.001"/>
      <site name="table_top" pos="0 0 0.75" size="0.005" group="4"/>

      <geom class="table_leg" pos="0.63 0.38 0.37"/>
      <geom class="table_leg" pos="0.63 -0.38 0.37"/>
      <geom class="table_leg" pos="-0.63 0.38 0.37"/>
      <geom class="table_leg" pos="-0.63 -0.38 0.37"/>
      <geom class="table_foot" pos="0.63 0.38 0.0125"/>
      <geom class="table_foot" pos="0.63 -0.38 0.0125"/>
      <geom class="table_foot" pos="-0.63 0.38 0.0125"/>
      <geom class="table_foot" pos="-0.63 -0.38 0.0125"/>

      <geom class="table_frame" size="0.605 0.015 0.03" pos="0 0.38 0.685"/>
      <geom class="table_frame" size="0.605 0.015 0.03" pos="0 -0.38 0.685"/>
      <geom class="table_frame" size="0.015 0.355 0.03" pos="0.63 0 0.685"/>
      <geom class="table_frame" size="0.015 0.355 0.03" pos="-0.63 0 0.685"/>
      <geom class="table_frame" size="0.015 0.355 0.02" pos="0.63 0 0.18"/>
      <geom class="table_frame" size="0.015 0.355 0.02" pos="-0.63 0 0.18"/>
      <geom class="table_frame" size="0.615 0.015 0.02" pos="0 0 0.18"/>
    </body>
  </worldbody>
</mujoco>
