VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
RUN = . .venv/bin/activate &&
PYTEST = $(RUN) pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The pins are complete, so pip need not resolve them. Python compiles what it imports by itself.
INSTALL = pip install --quiet --disable-pip-version-check --no-deps --no-compile
# These come first, so that the network compiles on another core while the rest is installed.
FOR_COMPILING = cloudpickle joblib llvmlite numba numpy platformdirs psutil
PINS = uv pip compile pyproject.toml --quiet --universal --python-version $(VERSION) --no-annotate --custom-compile-command "make pins"

.PHONY: result extras test test-slow test-lowest benchmark pins

result: .venv/installed .git
	$(RUN) dvc repro
	@echo
	@$(RUN) dvc metrics show
	@echo
	@echo "The pictures are in plots/. Open plots/report.html to see them all."
	@echo "To use dvc and digitlab yourself, run:  . .venv/bin/activate"

extras: .venv/extras

test: .venv/extras
	$(PYTEST) -m "not slow"

test-slow: .venv/extras
	$(PYTEST) -m slow

test-lowest:
	uv venv --quiet --clear --seed --python $(VERSION) .venv-lowest
	uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable ".[heic,onnx,parquet,search,test]"
	.venv-lowest/bin/pytest --numprocesses 2 --dist worksteal

benchmark: .venv/extras .venv-peers/installed
	$(RUN) python -m benchmarks $(ONLY)

.venv/installed: requirements.txt pyproject.toml .python-version
	@$(PYTHON) --version 2>&1 | grep -qF "Python $(VERSION)." || { echo "digitlab needs Python $(VERSION). Install it, or name it: make PYTHON=/path/to/python"; exit 1; }
	@grep -qsF "version = $(VERSION)." .venv/pyvenv.cfg || $(PYTHON) -m venv --clear .venv
	$(RUN) $(INSTALL) --constraint requirements.txt $(FOR_COMPILING)
	. .venv/bin/activate; python -m digitlab.compiled & \
		$(INSTALL) --requirement requirements.txt --editable . && wait
	@touch $@

.venv/extras: .venv/installed requirements-extras.txt
	$(RUN) $(INSTALL) --requirement requirements-extras.txt
	@touch $@

pins:
	$(PINS) --all-extras --output-file requirements-extras.txt
	$(PINS) --constraint requirements-extras.txt --output-file requirements.txt

.venv-peers/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	@touch $@

# DVC needs a git repository, which an unzipped copy lacks.
.git:
	git init --quiet
	git add --all
	git -c user.name=digitlab -c user.email=digitlab@invalid commit --quiet --message "Start a digitlab project"
