"""Reading the files that people give us: events, arrays, relay frames, bundles and our own exports.

scanning       from a file to its JSON values
contents       from those values to batches of events
export_format  what only an export holds
signatures     dropping the forged events
batch          choosing the games to judge, and giving each its evidence
output         writing a file where the user sent it
"""

from arbiter.files.batch import Batch
from arbiter.files.contents import Contents
from arbiter.files.export_format import EXPORT_VERSION
from arbiter.files.scanning import read_text

__all__ = ["EXPORT_VERSION", "Batch", "Contents", "read_text"]
