"""From a data source to arrays of images and labels, in two steps.

1. `detection.py` lists every reading that fits a source's files. If just one does, it becomes a
   complete `Layout`, which `snapshot.py` stores beside the files. Otherwise the user is asked.
2. `decode.py` obeys that layout, through the three readers in `readers.py`.
"""
