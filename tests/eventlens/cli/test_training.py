"""What a command says about what it replaces and leaves out."""

from eventlens.runs import Run


def test_replacing_a_run_says_that_it_is_in_the_trash(eventlens, log_file, file, home, tmp_path):
    command = ("network", "--out", tmp_path / "run", "--model", "structure")
    first = eventlens(*command, log_file, "--name", "First").err
    assert ("trash" in first, "only the kept rows" in first) == (False, False)

    with_a_gap = file(log_file.read_text() + "1,,a\n")
    second = eventlens(*command, with_a_gap, "--replace").err
    (replaced,) = home.trash.items()
    assert "The replaced run “First” is in the trash for 7 days." in second
    assert f"eventlens import {replaced.path}" in second
    assert "The run holds only the kept rows." in second
    assert Run(replaced.path).is_finished()
