# `kingfisher` as agile_flight's learning task has it: stronger rotors, lower rates, and no drag, ground effect or sag.
mass_kg: 0.752
inertia_kg_m2: [0.0025, 0.0021, 0.0043]
rotors:
  - {pos_m: [0.075, -0.10, 0], torque_per_thrust_m: -0.022}
  - {pos_m: [-0.075, 0.10, 0], torque_per_thrust_m: -0.022}
  - {pos_m: [-0.075, -0.10, 0], torque_per_thrust_m: 0.022}
  - {pos_m: [0.075, 0.10, 0], torque_per_thrust_m: 0.022}
max_thrust_n: 12.25
motor_lag_s: 0.033
max_rate_rad_s: [6, 6, 2]
propeller_radius_m: 0.065
rotor_drag_n_s_m: [0, 0, 0]
ground_effect: 0
battery_sag: 0
