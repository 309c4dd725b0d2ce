"""Pin tools, in C++ or Python, on a pinball."""
