# Each level is `all` under its own lines. A pair is the least and the most.
all:
  length_m: 60
  time_limit_s: 32
  width_m: 20
  height_m: 10
  radius_m: [0.3, 1.6]
  blocked: true
  movers: 0
  mover_radius_m: [0.3, 0.9]
  mover_speed_m_s: [0.4, 2.0]
easy:
  spheres: 100
  route_clearance_m: 0.8
  blocked: false
medium:
  spheres: 250
  route_clearance_m: 0.6
hard:
  spheres: 600
  route_clearance_m: 0.45
