# The research quadrotor of uzh-rpg/agile_flight, which gives all but the estimates at the end.
mass_kg: 0.752
inertia_kg_m2: [0.0025, 0.0021, 0.0043]
rotors:
  - {pos_m: [0.075, -0.10, 0], torque_per_thrust_m: -0.022}
  - {pos_m: [-0.075, 0.10, 0], torque_per_thrust_m: -0.022}
  - {pos_m: [-0.075, -0.10, 0], torque_per_thrust_m: 0.022}
  - {pos_m: [0.075, 0.10, 0], torque_per_thrust_m: 0.022}
max_thrust_n: 8.5
motor_lag_s: 0.033
max_rate_rad_s: [10, 10, 4]
rotor_drag_n_s_m: [0.3, 0.3, 0.3]  # its linear drag of 0.4, which has no unit there, read as 1/s

# Estimates.
propeller_radius_m: 0.065
drag_area_m2: [0.015, 0.015, 0.03]
