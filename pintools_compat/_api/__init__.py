"""The one description of the interface that tools see.

`python -m pintools_compat._generate` makes the C++ declarations, the Python twin and the table in
the manual from it.
"""

from pintools_compat._api import images, instructions, registers, running, threads

TOPICS = [
    running.START,
    running.INSTRUMENTATION,
    running.STATE,
    registers.TOPIC,
    instructions.INSTRUCTIONS,
    instructions.CONTROL_FLOW,
    instructions.MEMORY,
    instructions.OPERANDS,
    instructions.BLOCKS,
    images.IMAGES,
    images.ROUTINES,
    threads.TOPIC,
    running.TEXT,
]
CALLS = {call.name: call for topic in TOPICS for call in topic.calls}
