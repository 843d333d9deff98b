# Each level is `all` under its own lines. A pair is the least and the most.
all:
  length_m: 34
  time_limit_s: 20
  width_m: [14, 18]
  height_m: 4
  stocked: [0.55, 0.9]
  blocked: true
  movers: 0
  mover_radius_m: [0.2, 0.45]
  mover_speed_m_s: [0.4, 1.5]
easy:
  aisle_m: [3.4, 4.4]
  crosswise: 0.1
  clutter: 8
  route_clearance_m: 0.8
  blocked: false
medium:
  aisle_m: [2.6, 3.4]
  crosswise: 0.25
  clutter: 18
  route_clearance_m: 0.6
hard:
  aisle_m: [1.8, 2.6]
  crosswise: 0.4
  clutter: 30
  route_clearance_m: 0.45
