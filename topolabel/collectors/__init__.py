"""Jobs and evidence, from files and live systems. A collector that fails reports so and stops nothing."""
