"""The modules behind _answers.py. They run in the engine, not in the tool."""
