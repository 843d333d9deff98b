"""From a trained policy to a vehicle: ONNX export, the flight runner, and the simulator behind MAVLink."""
