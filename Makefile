PYTHON ?= python3
BIN := .venv/bin
# For `make speed`, as in: make speed PHOTOS=kodak ARGS="--part ratios"
PHOTOS ?= sample_images
ARGS ?=

# For `make fuzz`: seconds for each target.
SECONDS ?= 300

.PHONY: demo test lint speed fuzz clean

demo: .venv/installed
	$(BIN)/dncodec encode --recursive --force sample_images -o build/demo/encoded
	$(BIN)/dncodec decode --recursive --force build/demo/encoded -o build/demo/decoded
	$(BIN)/dncodec bench --force sample_images -o build/demo/bench

test: .venv/installed
	$(BIN)/pytest --ignore tests/training --ignore tests/dask -m "not emulated" $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

speed: .venv/installed
	$(BIN)/python -m dncodec_bench.speed "$(PHOTOS)" $(ARGS)

# An index outside an array raises here. The kernels that check it get a cache of their own.
fuzz: .venv/installed-fuzz
	for target in container repaired coefficients model_file model_arrays; do \
		PYTHONPATH=tests NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/fuzz/kernels \
		$(BIN)/python -m fuzzing $$target build/fuzz/$$target -artifact_prefix=build/fuzz/$$target- \
			-len_control=0 -max_total_time=$(SECONDS) -timeout=20 -rss_limit_mb=1500 || exit; \
	done

clean:
	rm -rf .venv build dist

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[plot,bench,test]'
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
