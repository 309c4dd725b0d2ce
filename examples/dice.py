"""Differs in every run: the dice, the clock, the process id, an address and a race of threads."""

import os
import random
import threading
import time
from datetime import datetime

finishers = []


def roll_until_six(name):
    rolls = []
    while 6 not in rolls:
        rolls.append(random.randint(1, 6))
        time.sleep(0.002)
    finishers.append((name, rolls))


players = [threading.Thread(target=roll_until_six, args=[name]) for name in ("Ada", "Bo", "Cy")]
for player in players:
    player.start()
for player in players:
    player.join()

print(f"{datetime.now():%H:%M:%S.%f}, process {os.getpid()}, scores at {id(finishers):#x}")
for place, (name, rolls) in enumerate(finishers, 1):
    print(f"{place}. {name:4}", *rolls)
