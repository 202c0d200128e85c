# Needs Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run test test-all lint bench bench-sql bench-embedded faults pins translations

run: .venv/with-base
	$(BIN)/expunge serve --demo --port $(PORT)

test: .venv/with-test
	$(BIN)/pytest -n auto --maxprocesses 4 -m 'not slow' $(ARGS)

test-all: .venv/with-test
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	folder=$$(mktemp -d) && EXPUNGE_DATA_DIR=$$folder DATABASE_URL= $(BIN)/expunge makemigrations --check --dry-run; \
	status=$$?; rm -r $$folder; exit $$status

# Needs a PostgreSQL server on which it may create databases, redis-server, about 4 GB of disk and half an hour.
# To run only some: make bench BENCHMARKS="search exports"
BENCHMARKS ?= start_up lookups search many_people exports scale
bench: .venv/with-test .venv/with-production .venv/with-frameworks
	@test -n "$$TEST_DATABASE_URL" || { echo "Set TEST_DATABASE_URL, as in postgresql://localhost/postgres"; exit 2; }
	$(BIN)/pytest -q --tb=line $(BENCHMARKS:%=tests/benchmarks/%.py) $(ARGS)

# Needs the same server, about 3 GB of disk and ten minutes.
bench-sql: .venv/with-test
	$(BIN)/pytest -q --tb=line tests/benchmarks/sql.py $(ARGS)

# Needs about 4 GB of disk and ten minutes, and no server.
bench-embedded: .venv/with-test
	TEST_DATABASE_URL= $(BIN)/pytest -q --tb=short tests/benchmarks/rewrites.py $(ARGS)

# Needs the programs initdb and redis-server. It starts its own servers.
faults: .venv/with-test .venv/with-production
	$(BIN)/python -m tests.faults $(ARGS)

# Updates and compiles console/locale, and lists what is still to translate.
translations: .venv/with-base
	$(BIN)/python -m console.translations

# Records the versions now in .venv.
pins:
	$(BIN)/pip freeze --exclude-editable > pins.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Expunge needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# These need other versions of some packages than Expunge does. They only write the tests' data.
.venv/with-writers: | $(BIN)/pip
	$(PYTHON) -m venv .venv/writers
	.venv/writers/bin/pip install --quiet --disable-pip-version-check google-adk==2.17.1 strands-agents==1.70.0 'sqlalchemy[asyncio]<3'
	@touch $@

# .venv/with-NAME installs the extra NAME.
.venv/with-%: pyproject.toml pins.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint pins.txt --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@
