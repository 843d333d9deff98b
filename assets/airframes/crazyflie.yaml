# Bitcraze Crazyflie 2.x, as identified in utiasDSL/drone-models (cf2x_L250), but for the estimates.
mass_kg: 0.0319
inertia_kg_m2: [1.68e-5, 1.68e-5, 2.98e-5]
rotors:
  - {pos_m: [0.0325, -0.0325, 0], torque_per_thrust_m: -0.00735}
  - {pos_m: [-0.0325, -0.0325, 0], torque_per_thrust_m: 0.00735}
  - {pos_m: [-0.0325, 0.0325, 0], torque_per_thrust_m: -0.00735}
  - {pos_m: [0.0325, 0.0325, 0], torque_per_thrust_m: 0.00735}
propeller_radius_m: 0.02355
max_thrust_n: 0.12
motor_lag_s: 0.145  # its first-order rotor model has a rate of 6.89/s
rotor_drag_n_s_m: [0.0147, 0.0147, 0.0128]  # all of its drag, so there is no drag area

# Estimates.
thrust_curve: 0.5
battery_sag: 0.03
endurance_s: 420
