# What the tests, the linters and the benchmark need, on top of environment.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmocka=2
  - hypothesis
  - openssl  # Makes the tests' certificates.
  - pyarrow
  - pytest
  - pytest-xdist
  - sqlalchemy  # For PyIceberg's SQL catalog.
  # These decide what `make lint` says, the last two through their type annotations.
  - clang-22=22.1.0  # The built-in headers that clang-tidy reads.
  - clang-tools=22.1.0
  - mypy=1.20.0
  - ruff=0.16.9
  - pyiceberg=0.11.1
  - python-duckdb=1.5.1
