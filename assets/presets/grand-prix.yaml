# The AI Grand Prix's camera and gates, from camera, IMU and last actions alone. It runs, but is untrained and untuned.
extends: race
steps: 2e7
images: true
camera: {width: 128, height: 72, fovy: 58.716, tilt_deg: 20}  # 640×360 with a focal length of 320, at a fifth the size
world:
  track: {venue: hall, opening_m: 1.5, frame_m: 0.6, depth_m: 0.26, round_share: 0, spacing_m: [6, 12], height_m: [1.5, 4]}
task:
  observations: [accelerometer, gyro, last_action]
  rewards: {view: 3.0}
policy: {memory: 64, layers: [128, 128], blocks: 1}
ppo: {horizon: 32, epochs: 2, learning_rate: 2e-3, critic_layers: [128, 128]}
