# Each level is `all` under its own lines. A pair is the least and the most.
all:
  shape: random
  venue: mix
  gates: 10
  laps: 1
  time_limit_s: 30
  spacing_m: [4, 8]
  height_m: [1.0, 3.0]
  climb_m: 2.0
  facing: [-0.15, 0.65]
  head_on_share: 0.4
  opening_m: [1.0, 1.0]
  frame_m: [0.08, 0.25]
  depth_m: [0.04, 0.2]
  round_share: 0.2
  stands: 0.5
  markings: 0.6
easy:
  turn_deg: 30
  climb_m: 1.0
medium:
  turn_deg: 45
hard:
  turn_deg: 90
