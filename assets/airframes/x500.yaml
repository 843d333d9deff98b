# Holybro X500, as PX4/PX4-gazebo-models simulates it, but for the estimates.
mass_kg: 2.064
inertia_kg_m2: [0.02167, 0.02167, 0.04]
rotors:
  - {pos_m: [0.174, -0.174, 0], torque_per_thrust_m: -0.016}
  - {pos_m: [-0.174, 0.174, 0], torque_per_thrust_m: -0.016}
  - {pos_m: [0.174, 0.174, 0], torque_per_thrust_m: 0.016}
  - {pos_m: [-0.174, -0.174, 0], torque_per_thrust_m: 0.016}
propeller_radius_m: 0.14
max_thrust_n: 8.549  # 8.54858e-6 Ω² at 1000 rad/s
motor_lag_s: 0.0125
slowing_lag_ratio: 2
rotor_drag_n_s_m: [0.248, 0.248, 0]  # 8.06428e-5 Ω for each rotor, at the 770 rad/s of hover

# Estimates.
drag_area_m2: [0.04, 0.04, 0.1]
max_rate_rad_s: [4, 4, 2]
endurance_s: 900
