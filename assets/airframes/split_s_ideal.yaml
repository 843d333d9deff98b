# `split_s` as its source models it, for comparing laps with time-optimal ones: no lag, drag, ground effect or battery.
mass_kg: 0.85
inertia_kg_m2: [0.001, 0.001, 0.0017]
rotors:
  - {pos_m: [0.10607, -0.10607, 0], torque_per_thrust_m: -0.05}
  - {pos_m: [-0.10607, 0.10607, 0], torque_per_thrust_m: -0.05}
  - {pos_m: [-0.10607, -0.10607, 0], torque_per_thrust_m: 0.05}
  - {pos_m: [0.10607, 0.10607, 0], torque_per_thrust_m: 0.05}
max_thrust_n: 6.879
max_rate_rad_s: [15, 15, 3]
propeller_radius_m: 0.065
motor_lag_s: 0
rotor_drag_n_s_m: [0, 0, 0]
ground_effect: 0
battery_sag: 0
