# Each level is `all` under its own lines. A pair is the least and the most.
all:
  length_m: 40
  time_limit_s: 22
  width_m: 14
  height_m: 4.5
  trunk_radius_m: [0.08, 0.35]
  rocks: 1.2
  logs: 1.0
  blocked: true
  movers: 0
  mover_radius_m: [0.2, 0.5]
  mover_speed_m_s: [0.4, 1.5]
easy: # Trees, bushes, rocks and logs are counts in 100 m².
  trees: 3
  bushes: 1.5
  lean_deg: 10
  branches: 0.7
  relief_m: 0.6
  route_clearance_m: 0.8
  blocked: false
medium:
  trees: 6
  bushes: 3
  lean_deg: 18
  branches: 1.5
  relief_m: 0.9
  route_clearance_m: 0.6
hard:
  trees: 12
  bushes: 5
  lean_deg: 28
  branches: 2.5
  relief_m: 1.2
  route_clearance_m: 0.45
