import pytest

from lite.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `lite` in an empty folder. It returns what was printed, which for status 1 or 2 is on standard error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            assert main(list(map(str, arguments))) == status
        except SystemExit as refusal:
            assert refusal.code == status
        printed = capsys.readouterr()
        return printed.err if status in (1, 2) else printed.out

    return run
