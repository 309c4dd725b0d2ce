"""The parts of pin.py that are written by hand. They run in the tool's process."""
