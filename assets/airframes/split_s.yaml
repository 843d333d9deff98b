# The racer of the Split-S track, from FSC-Lab/TOGT-Planner (cpc_quad.yaml), but for the estimates.
mass_kg: 0.85
inertia_kg_m2: [0.001, 0.001, 0.0017]
rotors:  # arms of 0.15 m at 45°
  - {pos_m: [0.10607, -0.10607, 0], torque_per_thrust_m: -0.05}
  - {pos_m: [-0.10607, 0.10607, 0], torque_per_thrust_m: -0.05}
  - {pos_m: [-0.10607, -0.10607, 0], torque_per_thrust_m: 0.05}
  - {pos_m: [0.10607, 0.10607, 0], torque_per_thrust_m: 0.05}
max_thrust_n: 6.879
max_rate_rad_s: [15, 15, 3]

# Estimates, taken over from the Kingfisher: the source models neither lag nor drag.
propeller_radius_m: 0.065
motor_lag_s: 0.033
rotor_drag_n_s_m: [0.3, 0.3, 0.3]
drag_area_m2: [0.015, 0.015, 0.03]
