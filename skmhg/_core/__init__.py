"""The mathematics: arrays in, arrays out, on NumPy and SciPy alone.

Counts are float64, which holds whole numbers exactly well past the largest population.
Nothing here validates its input.
"""
