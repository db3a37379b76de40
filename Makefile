PYTHON ?= python3
RUN = . .venv/bin/activate &&
PYTEST = $(RUN) pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: result test test-slow benchmark

result: .venv/installed .git
	$(RUN) dvc repro
	@echo
	@$(RUN) dvc metrics show
	@echo
	@echo "The pictures are in plots/. Open plots/report.html to see them all."
	@echo "To use dvc and digitlab yourself, run:  . .venv/bin/activate"

test: .venv/installed
	$(PYTEST) -m "not slow"

test-slow: .venv/installed
	$(PYTEST) -m slow

benchmark: .venv/installed .venv-peers/installed
	$(RUN) python -m benchmarks $(ONLY)

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 14) else "digitlab needs Python 3.11 to 3.14. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet --disable-pip-version-check --requirement requirements.txt --editable .
	@touch $@

.venv-peers/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	@touch $@

# DVC needs a git repository, which an unzipped copy lacks.
.git:
	git init --quiet
	git add --all
	git -c user.name=digitlab -c user.email=digitlab@invalid commit --quiet --message "Start a digitlab project"
