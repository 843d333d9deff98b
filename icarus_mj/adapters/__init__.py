"""Other libraries' interfaces, as thin layers over the one environment. Each module imports only its own library."""
