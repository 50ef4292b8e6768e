"""Embed the captions that ship with rmot: `python -m stages.train.captions`.

Run it after editing the taxonomy or the judge's rivals. Until then, each user embeds what is new.
"""

from safetensors.numpy import save_file

from stages.judge.captions import standard_captions
from stages.models.embedder import DEFAULT_EMBEDDER, SHIPPED_CAPTIONS, embedding_space
from stages.models.encoders import to_bytes
from stages.models.vocabulary import photo_of


def main() -> None:
    texts = list(dict.fromkeys(photo_of(caption).lower() for caption in standard_captions()))
    about = {"model": DEFAULT_EMBEDDER, "captions": "\n".join(texts)}
    embeddings = to_bytes(embedding_space().embed_captions(texts))
    save_file({"embeddings": embeddings}, SHIPPED_CAPTIONS, about)


if __name__ == "__main__":
    main()
