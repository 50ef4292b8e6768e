# Timings need an idle machine, so `make reproduce` leaves them out: run `make speed DATA=DIR`.
# benchmarks/runtimes.py needs the `bench` extra and a C++ compiler.

SPEED := $(patsubst %,$(WORK)/speed/%.json,speed shortcuts scale runtimes)

$(SPEED): $(WORK)/speed/%.json: $(DATA)/clips/car-detection.mp4 $(DATA)/clips/MOT17-09.mp4
	mkdir -p $(@D)
	$(PYTHON) -m benchmarks.$* $(DATA) $@

.PHONY: speed
speed:
	$(MAKE) --jobs=1 $(SPEED)
	@$(PYTHON) -m benchmarks.tables docs/speed.md $(WORK) speed

$(WORK)/gpu/gpu.json: $(DATA)/clips/car-detection.mp4 $(DATA)/clips/MOT17-09.mp4
	mkdir -p $(@D)
	$(PYTHON) -m benchmarks.gpu $(DATA) $@

.PHONY: speed-gpu
speed-gpu: $(WORK)/gpu/gpu.json
	@$(PYTHON) -m benchmarks.tables docs/speed.md $(WORK) gpu
