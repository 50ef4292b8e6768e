# rmot for the CPU, with its models, to run `rmot watch` on a small server: see docs/installing.md.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-dejavu-core \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/rmot
ENV PIP_NO_CACHE_DIR=1
COPY requirements.lock ./
# pip's own torch would bring 5 GB of CUDA.
RUN pip install --constraint requirements.lock torch torchvision \
    --extra-index-url https://download.pytorch.org/whl/cpu
COPY pyproject.toml hatch_build.py README.md LICENSE ./
COPY rmot rmot
COPY rmot_cli rmot_cli
COPY schemas schemas
COPY stages stages
RUN pip install --constraint requirements.lock .

RUN useradd --create-home --uid 1000 rmot && install -d -o rmot /data
USER rmot
WORKDIR /data
RUN rmot cache --fetch
ENV HF_HUB_OFFLINE=1

ENTRYPOINT ["rmot"]
CMD ["--help"]
