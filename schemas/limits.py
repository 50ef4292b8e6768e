"""The largest inputs that rmot takes. Anything past them is refused before the work starts."""

CHAINED_IDS = 15_000
FRAME_PIXELS = 8192 * 8192
FRAMES = 20_000_000
ROWS = 100_000_000
SENTENCES = 10_000
SENTENCE_CHARACTERS = 2_000
SITE_BYTES = 2**20
SITE_PLACES = 200
SITE_POINTS = 500
TEXT_BYTES = 2**30
