<!-- A table-top cabinet with three drawers. It stands on z = 0 and its drawers open along -x,
     toward a robot that faces +x. -->
<mujoco model="cabinet">
  <compiler angle="radian"/>

  <asset>
    <material name="cabinet_case" rgba="0.88 0.89 0.9 1" specular="0.2" shininess="0.3"/>
    <material name="cabinet_front" rgba="0.16 0.36 0.56 1" specular="0.3" shininess="0.4"/>
    <material name="cabinet_tray" rgba="0.66 0.68 0.71 1" specular="0.1"/>
    <material name="cabinet_plinth" rgba="0.2 0.22 0.25 1" specular="0.2"/>
    <material name="cabinet_steel" rgba="0.78 0.8 0.83 1" specular="0.9" shininess="0.8"/>
  </asset>

  <default>
    <default class="cabinet">
      <geom type="box" density="600" material="cabinet_case"/>
      <joint type="slide" axis="-1 0 0" range="0 0.18" damping="10" frictionloss="2"
             solreflimit="0.005 1" solreffriction="0.005 1" solimpfriction="0.999 0.999 0.001"/>
      <!-- The pose of a gripper that holds the bar: z into the drawer, y up, as the fingers close. -->
      <site quat="1 1 1 1" size="0.005" group="4"/>
      <default class="cabinet_front">
        <geom material="cabinet_front"/>
      </default>
      <default class="cabinet_tray">
        <geom material="cabinet_tray"/>
      </default>
      <default class="cabinet_handle">
        <geom material="cabinet_steel" density="2700"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="cabinet" childclass="cabinet">
      <geom size="0.112 0.142 0.02" pos="0 0 0.02" material="cabinet_plinth"/>
      <geom size="0.1195 0.14 0.004" pos="0.0005 0 0.044"/>
      <geom size="0.1195 0.005 0.1575" pos="0.0005 0.145 0.1975"/>
      <geom size="0.1195 0.005 0.1575" pos="0.0005 -0.145 0.1975"/>
      <geom size="0.005 0.14 0.1535" pos="0.115 0 0.2015"/>
      <geom size="0.127 0.15 0.005" pos="-0.007 0 0.36"/>
      <site name="cabinet_top" pos="0 0 0.365" quat="1 0 0 0"/>

      <body name="top_drawer" pos="0 0 0.302">
        <joint name="top_drawer" class="cabinet"/>
        <geom class="cabinet_front" size="0.006 0.147 0.0505" pos="-0.126 0 0"/>
        <geom class="cabinet_tray" size="0.11 0.133 0.003" pos="-0.01 0 -0.039"/>
        <geom class="cabinet_tray" size="0.11 0.003 0.034" pos="-0.01 0.13 -0.002"/>
        <geom class="cabinet_tray" size="0.11 0.003 0.034" pos="-0.01 -0.13 -0.002"/>
        <geom class="cabinet_tray" size="0.003 0.127 0.034" pos="0.097 0 -0.002"/>
        <geom class="cabinet_handle" name="top_handle" type="capsule" size="0.007" fromto="-0.172 -0.065 0 -0.172 0.065 0"/>
        <geom class="cabinet_handle" size="0.02 0.004 0.004" pos="-0.152 0.05 0"/>
        <geom class="cabinet_handle" size="0.02 0.004 0.004" pos="-0.152 -0.05 0"/>
        <site name="top_handle" class="cabinet" pos="-0.172 0 0"/>
      </body>

      <body name="middle_drawer" pos="0 0 0.197">
        <joint name="middle_drawer" class="cabinet"/>
        <geom class="cabinet_front" size="0.006 0.147 0.0505" pos="-0.126 0 0"/>
        <geom class="cabinet_tray" size="0.11 0.133 0.003" pos="-0.01 0 -0.039"/>
        <geom class="cabinet_tray" size="0.11 0.003 0.034" pos="-0.01 0.13 -0.002"/>
        <geom class="cabinet_tray" size="0.11 0.003 0.034" pos="-0.01 -0.13 -0.002"/>
        <geom class="cabinet_tray" size="0.003 0.127 0.034" pos="0.097 0 -0.002"/>
        <geom class="cabinet_handle" name="middle_handle" type="capsule" size="0.007" fromto="-0.172 -0.065 0 -0.172 0.065 0"/>
        <geom class="cabinet_handle" size="0.02 0.004 0.004" pos="-0.152 0.05 0"/>
        <geom class="cabinet_handle" size="0.02 0.004 0.004" pos="-0.152 -0.05 0"/>
        <site name="middle_handle" class="cabinet" pos="-0.172 0 0"/>
      </body>

      <body name="bottom_drawer" pos="0 0 0.092">
        <joint name="bottom_drawer" class="cabinet"/>
        <geom class="cabinet_front" size="0.006 0.147 0.0505" pos="-0.126 0 0"/>
        <geom class="cabinet_tray" size="0.11 0.133 0.003" pos="-0.01 0 -0.039"/>
        <geom class="cabinet_tray" size="0.11 0.003 0.034" pos="-0.01 0.13 -0.002"/>
        <geom class="cabinet_tray" size="0.11 0.003 0.034" pos="-0.01 -0.13 -0.002"/>
        <geom class="cabinet_tray" size="0.003 0.127 0.034" pos="0.097 0 -0.002"/>
        <geom class="cabinet_handle" name="bottom_handle" type="capsule" size="0.007" fromto="-0.172 -0.065 0 -0.172 0.065 0"/>
        <geom class="cabinet_handle" size="0.02 0.004 0.004" pos="-0.152 0.05 0"/>
        <geom class="cabinet_handle" size="0.02 0.004 0.004" pos="-0.152 -0.05 0"/>
        <site name="bottom_handle" class="cabinet" pos="-0.172 0 0"/>
      </body>
    </body>
  </worldbody>
</mujoco>
