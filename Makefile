# make demo       follow a sentence through a real clip
# make test       run the tests; those that need real data run when RMOT_DATA names its folder
# make lint       check style, types and the direction of imports
# make reproduce  measure docs/benchmarks.md and docs/papers.md, after `make install`
# make speed      measure docs/speed.md, likewise
# make lock       pin the packages that are installed now
#
# .venv is set up on first use. It needs Python 3.11 or later: name yours with SYSTEM_PYTHON.

SYSTEM_PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lock install

demo: .venv/.demo
	$(BIN)/rmot run "$$($(BIN)/python -m benchmarks.demo_clip)" \
		-q "the person walking to the right" -q "the motorbike" -q "the cyclist in a helmet" -o runs
	@echo "Play runs/bikes/scores.mp4, or open runs/index.html."

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.dev

lock:
	$(BIN)/pip freeze --exclude-editable > requirements.lock

.venv/.demo .venv/.dev: .venv/.%: pyproject.toml requirements.lock
	test -x $(BIN)/pip || $(SYSTEM_PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[$*]"
# The packages that the tests compare with bring opencv-python, whose cv2 needs libGL.
	$(BIN)/pip install --quiet --constraint requirements.lock --force-reinstall --no-deps opencv-python-headless
	touch $@

# The runner finds DATA, WORK and the datasets' variables in its environment, where make puts them.
PYTHON ?= $(BIN)/python
BENCHMARKS = $(PYTHON) -m benchmarks
JOBS = $(filter -j%,$(MAKEFLAGS))

.PHONY: reproduce speed speed-gpu shipped-referrer train-trackers

reproduce:
	$(BENCHMARKS) $(foreach row,$(ROWS),'$(row)') $(JOBS)

reproduce-%:
	$(BENCHMARKS) $* $(JOBS)

speed:
	$(BENCHMARKS) speed

speed-gpu:
	$(BENCHMARKS) gpu

shipped-referrer:
	$(BENCHMARKS) weights/referrer

train-trackers:
	$(BENCHMARKS) weights/trackers
