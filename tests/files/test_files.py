import pytest

from hiddenrule_agents.files import atomically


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
