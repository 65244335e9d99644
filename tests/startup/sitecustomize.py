"""Run at the start of every Python process of the tests, to spare it most of the garbage collector's work.

The collections at exit alone walk every imported module, and cost a short process a third of its time.
"""

import atexit
import gc

gc.set_threshold(50_000, 20, 20)
atexit.register(gc.freeze)
