"""`eventlens simulate` among a user's own files."""


def test_a_replaced_file_goes_to_the_trash(eventlens, file, home):
    precious = file("precious", "events.csv")
    flags = ("--markers", 9, "--sequences", 20, "--replace")
    printed = eventlens("simulate", "events", "--out", precious.parent, *flags)
    (replaced,) = home.trash.items()
    assert "The replaced file “events.csv” is in the trash" in printed.err
    assert replaced.path.read_text() == "precious"
    assert precious.read_bytes().startswith(b"sequence_id,")  # Programs read it: no mark.
