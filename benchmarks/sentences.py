"""List the sentences that a video is scored on: python -m benchmarks.sentences TRUTH VIDEO OUT."""

import sys
from pathlib import Path

from schemas.files import atomic
from stages.datasets import open_dataset

if __name__ == "__main__":
    truth, video, output = sys.argv[1:]
    sentences = open_dataset(Path(truth)).sequence(video).sentences
    texts = dict.fromkeys(sentence.text for sentence in sentences if sentence.scored)
    with atomic(Path(output)) as file:
        file.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
