import pytest

from hiddenrule_agents.files import atomically, printable


def make(path, text, folder):
    if folder:
        path.mkdir()
    (path / "inner" if folder else path).write_text(text)


def read(path):
    return (path / "inner" if path.is_dir() else path).read_text()


@pytest.mark.parametrize("folder", [False, True])
def test_what_is_there_is_replaced_only_when_asked_and_only_by_something_whole(tmp_path, folder):
    path = tmp_path / "result"
    with atomically(path) as new:
        make(new, "first", folder)
    with pytest.raises(ValueError, match="already exists"), atomically(path):
        pass
    with pytest.raises(KeyboardInterrupt), atomically(path, overwrite=True) as new:
        make(new, "half", folder)
        raise KeyboardInterrupt
    assert read(path) == "first"
    with atomically(path, overwrite=True) as new:
        make(new, "second", folder)
    assert read(path) == "second"
    assert list(tmp_path.iterdir()) == [path]


def test_what_a_killed_run_left_does_not_block_the_next(tmp_path):
    (tmp_path / "result" / ".writing-abc" / "new").mkdir(parents=True)
    with atomically(tmp_path / "result") as new:
        make(new, "whole", folder=True)
    assert read(tmp_path / "result") == "whole"


def test_only_control_characters_are_escaped():
    assert printable("Zoë\\ \x1b[2J\r\x9b\u202e") == r"Zoë\ \x1b[2J\r\x9b\u202e"
