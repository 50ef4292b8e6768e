import json

import pytest

from schemas.artifact import Artifact


@pytest.fixture
def bring(rmot, tmp_path, monkeypatch):
    """Write files, import them, and give the artifact, or the message if `code` is not 0."""
    monkeypatch.chdir(tmp_path)

    def run(files, options, code=0, output="out.parquet", paths=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        result = rmot("import", *(paths or files), *options.split(), "-o", output, code=code)
        return result.err if code or "." not in output else Artifact.open(tmp_path / output)

    return run
