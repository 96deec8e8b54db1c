- id: compat
  name: compat
  description: Check that the packages in requirements and lock files work together
  entry: compat check --quick --skip-unrelated
  language: python
  files: (^|/)([^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)|pyproject\.toml|Pipfile|(uv|poetry|pdm|Pipfile|requirements[^/]*)\.lock|pylock(\.[^/]+)?\.toml|(environment[^/]*|conda|env)\.ya?ml)$
  require_serial: true
