<!-- Kinova Gen3, 7 DoF, with vision module. docs/models.md gives the source of each figure. -->
<mujoco model="kinova_gen3">
  <compiler angle="radian"/>
  <option integrator="implicitfast"/>

  <asset>
    <material name="gen3_shell" rgba="0.93 0.935 0.95 1" specular="0.35" shininess="0.55"/>
    <material name="gen3_trim" rgba="0.12 0.13 0.15 1" specular="0.5" shininess="0.5"/>
    <material name="gen3_metal" rgba="0.62 0.65 0.7 1" specular="0.8" shininess="0.7"/>
    <material name="gen3_lens" rgba="0.1 0.22 0.42 1" specular="1" shininess="0.9"/>

    <!-- These have a twentieth of the triangles of MuJoCo's cylinder, which software rendering feels. -->
    <mesh name="gen3_foot" builtin="cone" params="20 0.82" scale="0.056 0.056 0.012"/>
    <mesh name="gen3_plate" builtin="cone" params="32 1" scale="0.066 0.066 0.004"/>
    <mesh name="gen3_column" builtin="cone" params="20 1" scale="0.046 0.046 0.059"/>
    <mesh name="gen3_tube" builtin="cone" params="20 1" scale="0.046 0.046 0.042"/>
    <mesh name="gen3_taper" builtin="cone" params="20 0.761" scale="0.046 0.046 0.0415"/>
    <mesh name="gen3_cuff" builtin="cone" params="20 1" scale="0.037 0.037 0.025"/>
    <mesh name="gen3_large_ring" builtin="cone" params="20 1" scale="0.0465 0.0465 0.0085"/>
    <mesh name="gen3_small_ring" builtin="cone" params="20 1" scale="0.0355 0.0355 0.0075"/>
    <mesh name="gen3_large_hub" builtin="supersphere" params="20 1 0.45" scale="0.0465 0.0465 0.0275"/>
    <mesh name="gen3_small_hub" builtin="supersphere" params="20 1 0.45" scale="0.0355 0.0355 0.021"/>
    <mesh name="gen3_large_seal" builtin="cone" params="20 1" scale="0.0445 0.0445 0.01"/>
    <mesh name="gen3_small_seal" builtin="cone" params="20 1" scale="0.034 0.034 0.007"/>
    <mesh name="gen3_large_cap" builtin="cone" params="20 0.92" scale="0.029 0.029 0.0015"/>
    <mesh name="gen3_small_cap" builtin="cone" params="20 0.92" scale="0.022 0.022 0.0015"/>
    <mesh name="gen3_vision" builtin="supersphere" params="16 0.4 0.3" scale="0.045 0.014 0.013"/>
    <mesh name="gen3_lens" builtin="cone" params="12 1" scale="0.005 0.005 0.001"/>
  </asset>

  <default>
    <default class="gen3_large">
      <joint armature="0.40" actuatorfrcrange="-105 105"/>
      <position kp="2000" kv="100" forcerange="-105 105"/>
    </default>
    <default class="gen3_small">
      <joint armature="0.22" actuatorfrcrange="-52 52"/>
      <position kp="500" kv="50" forcerange="-52 52"/>
    </default>
    <default class="gen3_visual">
      <geom type="mesh" group="2" contype="0" conaffinity="0" material="gen3_shell"/>
    </default>
    <default class="gen3_collision">
      <geom type="capsule" group="3" rgba="0.9 0.5 0.1 0.4"/>
    </default>
  </default>

  <!-- Angles are the vendor's, rounded as in its URDF, so that the two agree at every pose. -->
  <worldbody>
    <body name="base_link">
      <inertial mass="1.697" pos="-0.000648 -0.000166 0.084487"
                fullinertia="0.004622 0.004495 0.002079 0.000009 0.00006 0.000009"/>
      <geom class="gen3_visual" mesh="gen3_plate" pos="0 0 0.004" material="gen3_trim"/>
      <geom class="gen3_visual" mesh="gen3_foot" pos="0 0 0.02" material="gen3_metal"/>
      <geom class="gen3_visual" mesh="gen3_column" pos="0 0 0.09"/>
      <geom name="base_collision" class="gen3_collision" type="cylinder" size="0.046" fromto="0 0 0.002 0 0 0.154"/>
      <body name="shoulder_link" pos="0 0 0.15643" euler="3.1416 0 0">
        <joint name="joint_1" class="gen3_large"/>
        <inertial mass="1.3773" pos="-0.000023 -0.010364 -0.07336"
                  fullinertia="0.00457 0.004831 0.001409 0.000001 0.000002 0.000448"/>
        <geom class="gen3_visual" mesh="gen3_large_ring" material="gen3_trim"/>
        <geom class="gen3_visual" mesh="gen3_large_neck" pos="0 0.006375 -0.12838" quat="1 1 0 0"/>
        <geom class="gen3_visual" mesh="gen3_large_hub" pos="0 -0.022625 -0.12838" quat="1 1 0 0"/>
        <geom class="gen3_visual" mesh="gen3_large_cap" pos="0 -0.050125 -0.12838" quat="1 1 0 0" material="gen3_metal"/>
        <geom class="gen3_visual" mesh="gen3_large_seal" pos="0 0.005375 -0.12838" quat="1 1 0 0" material="gen3_trim"/>
        <geom name="shoulder_collision" class="gen3_collision" size="0.046" fromto="0 0 -0.01 0 -0.008 -0.12838"/>
        <body name="half_arm_1_link" pos="0 0.005375 -0.12838" euler="1.5708 0 0">
          <joint name="joint_2" class="gen3_large" range="-2.24 2.24"/>
          <inertial mass="1.1636" pos="-0.000044 -0.09958 -0.013278"
                    fullinertia="0.011088 0.001072 0.011255 0.000005 0 -0.000691"/>
          <geom class="gen3_visual" mesh="gen3_large_neck" quat="0 1 0 0"/>
          <geom class="gen3_visual" mesh="gen3_large_hub" pos="0 0 -0.028" quat="0 1 0 0"/>
          <geom class="gen3_visual" mesh="gen3_large_cap" pos="0 0 -0.0555" quat="0 1 0 0" material="gen3_metal"/>
          <geom class="gen3_visual" mesh="gen3_tube" pos="0 -0.162 -0.006375" quat="1 1 0 0"/>
          <geom name="half_arm_1_collision" class="gen3_collision" size="0.046" fromto="0 0 -0.014 0 -0.2 -0.006375"/>
          <body name="half_arm_2_link" pos="0 -0.21038 -0.006375" euler="-1.5708 0 0">
            <joint name="joint_3" class="gen3_large"/>
            <inertial mass="1.1636" pos="-0.000044 -0.006641 -0.117892"
                      fullinertia="0.010932 0.011127 0.001043 0 -0.000007 0.000606"/>
            <geom class="gen3_visual" mesh="gen3_large_ring" material="gen3_trim"/>
            <geom class="gen3_visual" mesh="gen3_tube" pos="0 0 -0.04838"/>
            <geom class="gen3_visual" mesh="gen3_large_neck" pos="0 0.006375 -0.21038" quat="1 1 0 0"/>
            <geom class="gen3_visual" mesh="gen3_large_hub" pos="0 -0.021625 -0.21038" quat="1 1 0 0"/>
            <geom class="gen3_visual" mesh="gen3_large_cap" pos="0 -0.049125 -0.21038" quat="1 1 0 0" material="gen3_metal"/>
            <geom class="gen3_visual" mesh="gen3_large_seal" pos="0 0.006375 -0.21038" quat="1 1 0 0" material="gen3_trim"/>
            <geom name="half_arm_2_collision" class="gen3_collision" size="0.046" fromto="0 0 -0.01 0 -0.008 -0.21038"/>
            <body name="forearm_link" pos="0 0.006375 -0.21038" euler="1.5708 0 0">
              <joint name="joint_4" class="gen3_large" range="-2.57 2.57"/>
              <inertial mass="0.9302" pos="-0.000018 -0.075478 -0.015006"
                        fullinertia="0.008147 0.000631 0.008316 -0.000001 0 -0.0005"/>
              <geom class="gen3_visual" mesh="gen3_large_neck" quat="0 1 0 0"/>
              <geom class="gen3_visual" mesh="gen3_large_hub" pos="0 0 -0.028" quat="0 1 0 0"/>
              <geom class="gen3_visual" mesh="gen3_large_cap" pos="0 0 -0.0555" quat="0 1 0 0" material="gen3_metal"/>
              <geom class="gen3_visual" mesh="gen3_taper" pos="0 -0.1615 -0.006375" quat="1 1 0 0"/>
              <geom name="elbow_collision" class="gen3_collision" size="0.045" fromto="0 0 -0.014 0 -0.07 -0.011"/>
              <geom name="forearm_collision" class="gen3_collision" size="0.037" fromto="0 -0.09 -0.006375 0 -0.2 -0.006375"/>
              <body name="spherical_wrist_1_link" pos="0 -0.20843 -0.006375" euler="-1.5708 0 0">
                <joint name="joint_5" class="gen3_small"/>
                <inertial mass="0.6781" pos="0.000001 -0.009432 -0.063883"
                          fullinertia="0.001596 0.001607 0.000399 0 0 0.000256"/>
                <geom class="gen3_visual" mesh="gen3_small_ring" material="gen3_trim"/>
                <geom class="gen3_visual" mesh="gen3_small_neck" pos="0 0.004875 -0.10593" quat="1 1 0 0"/>
                <geom class="gen3_visual" mesh="gen3_small_hub" pos="0 -0.020325 -0.10593" quat="1 1 0 0"/>
                <geom class="gen3_visual" mesh="gen3_small_cap" pos="0 -0.041325 -0.10593" quat="1 1 0 0" material="gen3_metal"/>
                <geom class="gen3_visual" mesh="gen3_small_seal" pos="0 0.000175 -0.10593" quat="1 1 0 0" material="gen3_trim"/>
                <geom name="wrist_1_collision" class="gen3_collision" size="0.035" fromto="0 0 -0.01 0 -0.012 -0.10593"/>
                <body name="spherical_wrist_2_link" pos="0 0.00017505 -0.10593" euler="1.5708 0 0">
                  <joint name="joint_6" class="gen3_small" range="-2.09 2.09"/>
                  <inertial mass="0.6781" pos="0.000001 -0.045483 -0.00965"
                            fullinertia="0.001641 0.00041 0.001641 0 0 -0.000278"/>
                  <geom class="gen3_visual" mesh="gen3_small_neck" pos="0 0 0.0047" quat="0 1 0 0"/>
                  <geom class="gen3_visual" mesh="gen3_small_hub" pos="0 0 -0.0205" quat="0 1 0 0"/>
                  <geom class="gen3_visual" mesh="gen3_small_cap" pos="0 0 -0.0415" quat="0 1 0 0" material="gen3_metal"/>
                  <geom name="wrist_2_collision" class="gen3_collision" size="0.035" fromto="0 0 -0.012 0 -0.096 0"/>
                  <body name="bracelet_link" pos="0 -0.10593 -0.00017505" euler="-1.5708 0 0">
                    <joint name="joint_7" class="gen3_small"/>
                    <inertial mass="0.5006" pos="-0.000281 -0.011402 -0.029798"
                              fullinertia="0.000587 0.000369 0.000609 0.000003 0.000003 0.000118"/>
                    <geom class="gen3_visual" mesh="gen3_small_ring" material="gen3_trim"/>
                    <geom class="gen3_visual" mesh="gen3_cuff" pos="0 0 -0.031"/>
                    <geom class="gen3_visual" mesh="gen3_small_ring" pos="0 0 -0.054025" material="gen3_metal"/>
                    <geom class="gen3_visual" type="box" size="0.02 0.01 0.009" pos="0 -0.038 -0.042"/>
                    <geom class="gen3_visual" mesh="gen3_vision" pos="0 -0.055 -0.044"/>
                    <geom class="gen3_visual" type="box" size="0.036 0.008 0.001" pos="0 -0.055 -0.0563" material="gen3_trim"/>
                    <geom class="gen3_visual" mesh="gen3_lens" pos="-0.026 -0.05639 -0.0567" material="gen3_lens"/>
                    <geom class="gen3_visual" mesh="gen3_lens" pos="0 -0.05639 -0.0567" material="gen3_lens"/>
                    <geom class="gen3_visual" mesh="gen3_lens" pos="0.026 -0.05639 -0.0567" material="gen3_lens"/>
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

  <!-- The neck that leads from a round tube (y = 120 mm) to one side of a hinge (y = 0):
       seven rings of twenty points. The wrist's is the same shape, smaller. -->
  <asset>
    <mesh name="gen3_large_neck" scale="0.001 0.001 0.001" inertia="shell" smoothnormal="true"
      vertex="
        46 120 6.4  43.7 120 20.6  37.2 120 33.4  27 120 43.6  14.2 120 50.1  0 120 52.4  -14.2 120 50.1
        -27 120 43.6  -37.2 120 33.4  -43.7 120 20.6  -46 120 6.4  -43.7 120 -7.8  -37.2 120 -20.6  -27 120 -30.8
        -14.2 120 -37.3  0 120 -39.6  14.2 120 -37.3  27 120 -30.8  37.2 120 -20.6  43.7 120 -7.8  46 104 7.3
        43.7 104 21.3  37.2 104 33.9  27 104 43.9  14.2 104 50.4  0 104 52.6  -14.2 104 50.4  -27 104 43.9
        -37.2 104 33.9  -43.7 104 21.3  -46 104 7.3  -43.7 104 -6.7  -37.2 104 -19.3  -27 104 -29.3  -14.2 104 -35.8
        0 104 -38  14.2 104 -35.8  27 104 -29.3  37.2 104 -19.3  43.7 104 -6.7  46 88 12  43.9 88 25.4
        37.6 88 36.7  27.7 88 45.5  15 88 51.1  0 88 53  -15 88 51.1  -27.7 88 45.5  -37.6 88 36.7
        -43.9 88 25.4  -46 88 12  -43.9 88 -1.4  -37.6 88 -12.7  -27.7 88 -21.5  -15 88 -27.1  0 88 -29
        15 88 -27.1  27.7 88 -21.5  37.6 88 -12.7  43.9 88 -1.4  46 72 19.8  44.1 72 32.2  38.4 72 41.2
        29.3 72 47.9  16.9 72 52.1  0 72 53.5  -16.9 72 52.1  -29.3 72 47.9  -38.4 72 41.2  -44.1 72 32.2
        -46 72 19.8  -44.1 72 7.3  -38.4 72 -1.7  -29.3 72 -8.4  -16.9 72 -12.6  0 72 -14  16.9 72 -12.6
        29.3 72 -8.4  38.4 72 -1.7  44.1 72 7.3  46 58 25.5  44.3 58 37.4  39.3 58 44.7  31 58 49.9
        19.3 58 53  0 58 54  -19.3 58 53  -31 58 49.9  -39.3 58 44.7  -44.3 58 37.4  -46 58 25.5
        -44.3 58 13.6  -39.3 58 6.3  -31 58 1.1  -19.3 58 -2  0 58 -3  19.3 58 -2  31 58 1.1
        39.3 58 6.3  44.3 58 13.6  46 42 28  44.6 42 40.5  40.3 42 46.7  33 42 50.8  22.1 42 53.2
        0 42 54  -22.1 42 53.2  -33 42 50.8  -40.3 42 46.7  -44.6 42 40.5  -46 42 28  -44.6 42 15.5
        -40.3 42 9.3  -33 42 5.2  -22.1 42 2.8  0 42 2  22.1 42 2.8  33 42 5.2  40.3 42 9.3
        44.6 42 15.5  46 0 28  44.7 0 41.5  40.9 0 47.4  34.2 0 51.1  24 0 53.3  0 0 54
        -24 0 53.3  -34.2 0 51.1  -40.9 0 47.4  -44.7 0 41.5  -46 0 28  -44.7 0 14.5  -40.9 0 8.6
        -34.2 0 4.9  -24 0 2.7  0 0 2  24 0 2.7  34.2 0 4.9  40.9 0 8.6  44.7 0 14.5"
      face="
        0 1 21  0 21 20  1 2 22  1 22 21  2 3 23  2 23 22  3 4 24  3 24 23  4 5 25  4 25 24
        5 6 26  5 26 25  6 7 27  6 27 26  7 8 28  7 28 27  8 9 29  8 29 28  9 10 30  9 30 29
        10 11 31  10 31 30  11 12 32  11 32 31  12 13 33  12 33 32  13 14 34  13 34 33  14 15 35  14 35 34
        15 16 36  15 36 35  16 17 37  16 37 36  17 18 38  17 38 37  18 19 39  18 39 38  19 0 20  19 20 39
        20 21 41  20 41 40  21 22 42  21 42 41  22 23 43  22 43 42  23 24 44  23 44 43  24 25 45  24 45 44
        25 26 46  25 46 45  26 27 47  26 47 46  27 28 48  27 48 47  28 29 49  28 49 48  29 30 50  29 50 49
        30 31 51  30 51 50  31 32 52  31 52 51  32 33 53  32 53 52  33 34 54  33 54 53  34 35 55  34 55 54
        35 36 56  35 56 55  36 37 57  36 57 56  37 38 58  37 58 57  38 39 59  38 59 58  39 20 40  39 40 59
        40 41 61  40 61 60  41 42 62  41 62 61  42 43 63  42 63 62  43 44 64  43 64 63  44 45 65  44 65 64
        45 46 66  45 66 65  46 47 67  46 67 66  47 48 68  47 68 67  48 49 69  48 69 68  49 50 70  49 70 69
        50 51 71  50 71 70  51 52 72  51 72 71  52 53 73  52 73 72  53 54 74  53 74 73  54 55 75  54 75 74
        55 56 76  55 76 75  56 57 77  56 77 76  57 58 78  57 78 77  58 59 79  58 79 78  59 40 60  59 60 79
        60 61 81  60 81 80  61 62 82  61 82 81  62 63 83  62 83 82  63 64 84  63 84 83  64 65 85  64 85 84
        65 66 86  65 86 85  66 67 87  66 87 86  67 68 88  67 88 87  68 69 89  68 89 88  69 70 90  69 90 89
        70 71 91  70 91 90  71 72 92  71 92 91  72 73 93  72 93 92  73 74 94  73 94 93  74 75 95  74 95 94
        75 76 96  75 96 95  76 77 97  76 97 96  77 78 98  77 98 97  78 79 99  78 99 98  79 60 80  79 80 99
        80 81 101  80 101 100  81 82 102  81 102 101  82 83 103  82 103 102  83 84 104  83 104 103  84 85 105  84 105 104
        85 86 106  85 106 105  86 87 107  86 107 106  87 88 108  87 108 107  88 89 109  88 109 108  89 90 110  89 110 109
        90 91 111  90 111 110  91 92 112  91 112 111  92 93 113  92 113 112  93 94 114  93 114 113  94 95 115  94 115 114
        95 96 116  95 116 115  96 97 117  96 117 116  97 98 118  97 118 117  98 99 119  98 119 118  99 80 100  99 100 119
        100 101 121  100 121 120  101 102 122  101 122 121  102 103 123  102 123 122  103 104 124  103 124 123  104 105 125  104 125 124
        105 106 126  105 126 125  106 107 127  106 127 126  107 108 128  107 128 127  108 109 129  108 129 128  109 110 130  109 130 129
        110 111 131  110 131 130  111 112 132  111 132 131  112 113 133  112 133 132  113 114 134  113 134 133  114 115 135  114 135 134
        115 116 136  115 136 135  116 117 137  116 137 136  117 118 138  117 138 137  118 119 139  118 139 138  119 100 120  119 120 139"/>
    <mesh name="gen3_small_neck" scale="0.000761 0.00082 0.000761" inertia="shell" smoothnormal="true"
      vertex="
        46 120 6.4  43.7 120 20.6  37.2 120 33.4  27 120 43.6  14.2 120 50.1  0 120 52.4  -14.2 120 50.1
        -27 120 43.6  -37.2 120 33.4  -43.7 120 20.6  -46 120 6.4  -43.7 120 -7.8  -37.2 120 -20.6  -27 120 -30.8
        -14.2 120 -37.3  0 120 -39.6  14.2 120 -37.3  27 120 -30.8  37.2 120 -20.6  43.7 120 -7.8  46 104 7.3
        43.7 104 21.3  37.2 104 33.9  27 104 43.9  14.2 104 50.4  0 104 52.6  -14.2 104 50.4  -27 104 43.9
        -37.2 104 33.9  -43.7 104 21.3  -46 104 7.3  -43.7 104 -6.7  -37.2 104 -19.3  -27 104 -29.3  -14.2 104 -35.8
        0 104 -38  14.2 104 -35.8  27 104 -29.3  37.2 104 -19.3  43.7 104 -6.7  46 88 12  43.9 88 25.4
        37.6 88 36.7  27.7 88 45.5  15 88 51.1  0 88 53  -15 88 51.1  -27.7 88 45.5  -37.6 88 36.7
        -43.9 88 25.4  -46 88 12  -43.9 88 -1.4  -37.6 88 -12.7  -27.7 88 -21.5  -15 88 -27.1  0 88 -29
        15 88 -27.1  27.7 88 -21.5  37.6 88 -12.7  43.9 88 -1.4  46 72 19.8  44.1 72 32.2  38.4 72 41.2
        29.3 72 47.9  16.9 72 52.1  0 72 53.5  -16.9 72 52.1  -29.3 72 47.9  -38.4 72 41.2  -44.1 72 32.2
        -46 72 19.8  -44.1 72 7.3  -38.4 72 -1.7  -29.3 72 -8.4  -16.9 72 -12.6  0 72 -14  16.9 72 -12.6
        29.3 72 -8.4  38.4 72 -1.7  44.1 72 7.3  46 58 25.5  44.3 58 37.4  39.3 58 44.7  31 58 49.9
        19.3 58 53  0 58 54  -19.3 58 53  -31 58 49.9  -39.3 58 44.7  -44.3 58 37.4  -46 58 25.5
        -44.3 58 13.6  -39.3 58 6.3  -31 58 1.1  -19.3 58 -2  0 58 -3  19.3 58 -2  31 58 1.1
        39.3 58 6.3  44.3 58 13.6  46 42 28  44.6 42 40.5  40.3 42 46.7  33 42 50.8  22.1 42 53.2
        0 42 54  -22.1 42 53.2  -33 42 50.8  -40.3 42 46.7  -44.6 42 40.5  -46 42 28  -44.6 42 15.5
        -40.3 42 9.3  -33 42 5.2  -22.1 42 2.8  0 42 2  22.1 42 2.8  33 42 5.2  40.3 42 9.3
        44.6 42 15.5  46 0 28  44.7 0 41.5  40.9 0 47.4  34.2 0 51.1  24 0 53.3  0 0 54
        -24 0 53.3  -34.2 0 51.1  -40.9 0 47.4  -44.7 0 41.5  -46 0 28  -44.7 0 14.5  -40.9 0 8.6
        -34.2 0 4.9  -24 0 2.7  0 0 2  24 0 2.7  34.2 0 4.9  40.9 0 8.6  44.7 0 14.5"
      face="
        0 1 21  0 21 20  1 2 22  1 22 21  2 3 23  2 23 22  3 4 24  3 24 23  4 5 25  4 25 24
        5 6 26  5 26 25  6 7 27  6 27 26  7 8 28  7 28 27  8 9 29  8 29 28  9 10 30  9 30 29
        10 11 31  10 31 30  11 12 32  11 32 31  12 13 33  12 33 32  13 14 34  13 34 33  14 15 35  14 35 34
        15 16 36  15 36 35  16 17 37  16 37 36  17 18 38  17 38 37  18 19 39  18 39 38  19 0 20  19 20 39
        20 21 41  20 41 40  21 22 42  21 42 41  22 23 43  22 43 42  23 24 44  23 44 43  24 25 45  24 45 44
        25 26 46  25 46 45  26 27 47  26 47 46  27 28 48  27 48 47  28 29 49  28 49 48  29 30 50  29 50 49
        30 31 51  30 51 50  31 32 52  31 52 51  32 33 53  32 53 52  33 34 54  33 54 53  34 35 55  34 55 54
        35 36 56  35 56 55  36 37 57  36 57 56  37 38 58  37 58 57  38 39 59  38 59 58  39 20 40  39 40 59
        40 41 61  40 61 60  41 42 62  41 62 61  42 43 63  42 63 62  43 44 64  43 64 63  44 45 65  44 65 64
        45 46 66  45 66 65  46 47 67  46 67 66  47 48 68  47 68 67  48 49 69  48 69 68  49 50 70  49 70 69
        50 51 71  50 71 70  51 52 72  51 72 71  52 53 73  52 73 72  53 54 74  53 74 73  54 55 75  54 75 74
        55 56 76  55 76 75  56 57 77  56 77 76  57 58 78  57 78 77  58 59 79  58 79 78  59 40 60  59 60 79
        60 61 81  60 81 80  61 62 82  61 82 81  62 63 83  62 83 82  63 64 84  63 84 83  64 65 85  64 85 84
        65 66 86  65 86 85  66 67 87  66 87 86  67 68 88  67 88 87  68 69 89  68 89 88  69 70 90  69 90 89
        70 71 91  70 91 90  71 72 92  71 92 91  72 73 93  72 93 92  73 74 94  73 94 93  74 75 95  74 95 94
        75 76 96  75 96 95  76 77 97  76 97 96  77 78 98  77 98 97  78 79 99  78 99 98  79 60 80  79 80 99
        80 81 101  80 101 100  81 82 102  81 102 101  82 83 103  82 103 102  83 84 104  83 104 103  84 85 105  84 105 104
        85 86 106  85 106 105  86 87 107  86 107 106  87 88 108  87 108 107  88 89 109  88 109 108  89 90 110  89 110 109
        90 91 111  90 111 110  91 92 112  91 112 111  92 93 113  92 113 112  93 94 114  93 114 113  94 95 115  94 115 114
        95 96 116  95 116 115  96 97 117  96 117 116  97 98 118  97 118 117  98 99 119  98 119 118  99 80 100  99 100 119
        100 101 121  100 121 120  101 102 122  101 122 121  102 103 123  102 123 122  103 104 124  103 124 123  104 105 125  104 125 124
        105 106 126  105 126 125  106 107 127  106 127 126  107 108 128  107 128 127  108 109 129  108 129 128  109 110 130  109 130 129
        110 111 131  110 131 130  111 112 132  111 132 131  112 113 133  112 133 132  113 114 134  113 134 133  114 115 135  114 135 134
        115 116 136  115 136 135  116 117 137  116 137 136  117 118 138  117 138 137  118 119 139  118 139 138  119 100 120  119 120 139"/>
  </asset>
</mujoco>
