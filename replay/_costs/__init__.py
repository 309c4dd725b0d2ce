"""The events that a replay can count, and the processor that it models for some of them."""
