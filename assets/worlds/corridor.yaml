# Each level is `all` under its own lines. A pair is the least and the most.
all:
  length_m: 30
  time_limit_s: 15
  width_m: [3, 5]
  height_m: [2.6, 3.4]
  straight: 0.5
  plain: 0.67
  bends: [1, 2]
  junctions: 0.09
  windows: 0.09
  blocked: true
  movers: 0
  mover_radius_m: [0.15, 0.3]
  mover_speed_m_s: [0.3, 1.0]
easy:
  obstacles: 10
  doorways: 1
  doorway_width_m: [1.5, 2.0]
  bend_deg: [10, 30]
  route_clearance_m: 0.55
  blocked: false
medium:
  obstacles: 22
  doorways: 1
  doorway_width_m: [1.1, 1.2]
  bend_deg: [15, 45]
  route_clearance_m: 0.42
hard:
  obstacles: 30
  doorways: 2
  doorway_width_m: [0.9, 1.05]
  straight: 0.15
  bends: [2, 3]
  bend_deg: [35, 80]
  route_clearance_m: 0.33
