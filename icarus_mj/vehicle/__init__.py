"""The quadrotor: airframes, flight controllers and sensors."""
