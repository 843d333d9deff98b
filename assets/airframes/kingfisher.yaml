# The 0.75 kg research quadrotor of agile_flight (University of Zurich): its mass, inertia, rotor
# layout, thrust, torque, motor lag and rate limits.
mass_kg: 0.752
inertia_kg_m2: [0.0025, 0.0021, 0.0043]
rotors:
  - {pos_m: [0.075, -0.10, 0], torque_per_thrust_m: -0.022}
  - {pos_m: [-0.075, 0.10, 0], torque_per_thrust_m: -0.022}
  - {pos_m: [-0.075, -0.10, 0], torque_per_thrust_m: 0.022}
  - {pos_m: [0.075, 0.10, 0], torque_per_thrust_m: 0.022}
propeller_radius_m: 0.065
max_thrust_n: 8.5
motor_lag_s: 0.033
max_rate_rad_s: [10, 10, 4]
rotor_drag_n_s_m: [0.26, 0.28, 0.42]
drag_area_m2: [0.015, 0.015, 0.03]
